#include "gpu/convolution/winograd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "backend/winograd_limits.h"
#include "base/arithmetic.h"
#include "gpu/matmul/tiles.h"

namespace tensorrt::gpu {
namespace {

constexpr int64_t kProducts = 36;
constexpr int64_t kTaps = 9;
constexpr int64_t kMaxGroup = 64;

std::array<float, 6> TransformTaps(float a, float b, float c) {
  const float even = a * (1.0f / 24) + c * (1.0f / 6);
  const float odd = b * (1.0f / 12);
  return {a * 0.25f, (a + b + c) * (-1.0f / 6), (a - b + c) * (-1.0f / 6), even + odd, even - odd,
          c};
}

}  // namespace

bool SuitsWinograd(const Context& context, const Call& call) {
  const auto* conv = call.op.As<op::Conv>();
  if (conv == nullptr || conv->groups != 1 || conv->window.size != Extents{3, 3} ||
      conv->window.strides != Extents{1, 1} || conv->window.dilations != Extents{1, 1} ||
      call.inputs[op::kData].type.dtype != DType::kFloat32 || context.Formats().WantsHalf() ||
      !call.IsStatic()) {
    return false;
  }
  const Extents output = call.outputs[0].Shape();
  const int64_t channels = call.inputs[op::kData].Shape()[1];
  const int64_t patches = output[0] * CeilDiv(output[2], 4) * CeilDiv(output[3], 4);
  const double scratch_bytes = 4.0 * kProducts * static_cast<double>(patches) *
                               static_cast<double>(channels + output[1] + 16);
  const DeviceInfo& info = context.Info();
  // The transformed tensors are more than twice the size of the real ones.
  constexpr int64_t kMostScratch = int64_t{1} << 28;
  if (scratch_bytes > static_cast<double>(std::min(info.max_allocation_bytes / 2, kMostScratch)) ||
      4 * (kProducts + kTaps) * channels * output[1] > info.max_allocation_bytes / 2) {
    return false;
  }

  // The transforms pay only with enough channels, and the larger weights with enough patches that
  // are mostly inside the image. A large GPU must also stay busy through three launches.
  const DeviceClass device = ClassOf(info);
  const int64_t fewest_channels = device == DeviceClass::kPhone ? 128 : 64;
  constexpr int64_t kWorkPerCore = 100'000;
  return std::min(channels, output[1]) >= fewest_channels && patches >= 32 &&
         output[0] * output[2] * output[3] >= 10 * patches &&
         (device != DeviceClass::kDesktop ||
          patches * channels * output[1] >= kWorkPerCore * CoresOf(info)) &&
         FiltersSuitWinograd(call.inputs[op::kWeights]);
}

// The taps follow the 36 matrices, as nine more, for the patches that are computed directly.
Packing PackWinogradWeights(const Call& call, WeightPacker& packer) {
  const WeightShape shape(call);
  const int64_t depth = RoundUp(shape.channels, 4);
  const int64_t product_size = RoundUp(shape.columns, 4) * depth;
  const Packing packing{.name = "winograd",
                        .shape = {(kProducts + kTaps) * CeilDiv(shape.columns, 4), depth, 1, 1, 4}};
  packer.Pack(op::kWeights, packing, [&](void* memory) {
    const NDArray& weights = call.inputs[op::kWeights].constant;
    const float* taps = Buffer{weights->data, weights->byte_offset}.As<const float>();
    auto* packed = static_cast<float*>(memory);
    std::fill_n(packed, (kProducts + kTaps) * product_size, 0.0f);
    for (int64_t column = 0; column < shape.columns; ++column) {
      for (int64_t channel = 0; channel < shape.channels; ++channel, taps += kTaps) {
        const std::array top = TransformTaps(taps[0], taps[1], taps[2]);
        const std::array middle = TransformTaps(taps[3], taps[4], taps[5]);
        const std::array bottom = TransformTaps(taps[6], taps[7], taps[8]);
        float* to = packed + (column / 4 * depth + channel) * 4 + column % 4;
        for (int tap = 0; tap < kTaps; ++tap) to[(kProducts + tap) * product_size] = taps[tap];
        for (int x = 0; x < 6; ++x) {
          const std::array values = TransformTaps(top[x], middle[x], bottom[x]);
          for (int y = 0; y < 6; ++y) to[(y * 6 + x) * product_size] = values[y];
        }
      }
    }
  });
  return packing;
}

Winograd::Winograd(const Context& context, const Problem& convolution)
    : convolution_(convolution),
      one_line_(ClassOf(context.Info()) == DeviceClass::kPhone),
      patches_across_(CeilDiv(convolution.geometry.grid_x.value, 4)),
      patches_down_(CeilDiv(convolution.geometry.grid_y.value, 4)) {
  const Geometry& g = convolution.geometry;
  patches_ = g.rows / g.grid_x.value / g.grid_y.value * patches_across_ * patches_down_;
}

int64_t Winograd::BytesOf(int64_t slices) const {
  return RoundUp(kProducts * patches_ * slices * 16, kScratchAlignment);
}

int64_t Winograd::ScratchBytes() const { return FlagOffset() + patches_; }

int64_t Winograd::FlagOffset() const {
  return BytesOf(convolution_.geometry.slices.value) + BytesOf(convolution_.geometry.column_slices);
}

Problem Winograd::Products() const {
  const Geometry& from = convolution_.geometry;
  const auto view = [&](int slices) {
    return View{.pixel = {4 * slices}, .slice = {4}, .part = {Narrow(patches_ * 4 * slices)}};
  };
  const int column_slice = 16 * from.slices.value;
  const Divisor one = MakeDivisor(1);
  return {.geometry = {.rows = Narrow(patches_),
                       .columns = from.columns,
                       .channels = from.channels,
                       .column_slices = from.column_slices,
                       .taps = 1,
                       .units = from.slices.value,
                       .slices = from.slices,
                       .grid_x = MakeDivisor(patches_),
                       .grid_y = one,
                       .stride = {1, 1, 1},
                       .data = view(from.slices.value),
                       .output = view(from.column_slices),
                       .weights = {.column_slice = {column_slice},
                                   .part = {Narrow(CeilDiv(from.columns, 4) * column_slice)}},
                       .low = -std::numeric_limits<float>::infinity(),
                       .high = std::numeric_limits<float>::infinity(),
                       .sum_factor = 1,
                       .parts = kProducts,
                       .part_x = one,
                       .part_y = one,
                       .part_z = one},
          .data = {.whole_slices = true, .scratch_offset = 0},
          .weights = {.whole_slices = true},
          .residual = {.whole_slices = true},
          .output = {.whole_slices = true, .scratch_offset = BytesOf(from.slices.value)},
          .order = WeightOrder::kSlices,
          .linear_output = true};
}

Program Winograd::Transforms() const {
  Program source = SourceFor("product_winograd", convolution_);
  source.Define("ROWS", 4)
      .Define("SLICES", 1)
      .Define("SPLIT_SUMS", false)
      .Define("ONE_LINE", one_line_)
      .Define("MAX_SPREAD", static_cast<int64_t>(kWinogradMaxSpread))
      .Define("MAX_MAGNITUDE_BITS", std::bit_cast<int32_t>(kWinogradMaxMagnitude));
  return source;
}

Dispatch& Winograd::AddTransform(DispatchList& launch, const char* kernel, int64_t offset) const {
  Geometry geometry = convolution_.geometry;
  geometry.column_tiles = MakeDivisor(patches_across_);
  geometry.row_tiles = MakeDivisor(patches_down_);
  Dispatch& dispatch = launch.Add(Transforms(), kernel);
  PassOperands(dispatch, convolution_, geometry);
  return dispatch.Scratch(offset).Scratch(FlagOffset()).Int(patches_);
}

void Winograd::AddDataTransform(DispatchList& launch) const {
  Dispatch& dispatch = AddTransform(launch, "TransformData", 0);
  const int64_t group = std::min(dispatch.GroupSize(), kMaxGroup);
  const auto slices = static_cast<uint64_t>(convolution_.geometry.slices.value);
  const int64_t team = std::min(group, static_cast<int64_t>(std::bit_ceil(slices)));
  dispatch.Int(team).Cover({patches_ * team, one_line_ ? 6 : 1}, {group, 1});
}

void Winograd::AddSumTransform(DispatchList& launch) const {
  const Geometry& g = convolution_.geometry;
  const Divisor slices = MakeDivisor(g.column_slices);
  Dispatch& dispatch = AddTransform(launch, "TransformSums", BytesOf(g.slices.value));
  dispatch.Bytes(&slices, sizeof slices)
      .Cover({patches_ * g.column_slices, one_line_ ? 4 : 1},
             {std::min(dispatch.GroupSize(), kMaxGroup), 1});
}

}  // namespace tensorrt::gpu
