#include "gpu/matmul/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "base/scalar.h"
#include "device/host_array.h"
#include "gpu/context.h"
#include "gpu/convolution/winograd.h"
#include "gpu/layouts/image_view.h"
#include "gpu/matmul/tiles.h"

namespace tensorrt::gpu {
namespace {

template <typename T>
const T* ElementsOf(const NDArray& array) {
  return reinterpret_cast<const T*>(static_cast<const std::byte*>(array->data) +
                                    array->byte_offset);
}

bool SuitsTensorCores(const Context& context, const Call& call, const WeightShape& shape) {
  return context.Info().compute_capability >= 80 && !context.Formats().WantsTextures() &&
         !call.op.Is<op::ConvTranspose>() &&
         (shape.groups == 1 || (shape.channels % 8 == 0 && shape.columns >= 8));
}

// 0 unless they are constant floats.
float LargestMagnitude(const Operand& weights) {
  if (!weights.constant.Defined() || weights.type.dtype != DType::kFloat32) return 0;
  const auto* bits = ElementsOf<uint32_t>(weights.constant);
  uint32_t largest = 0;
  for (int64_t i = ElementCount(weights.Shape()); i-- > 0;) {
    largest = std::max(largest, bits[i] & 0x7fffffff);
  }
  return std::bit_cast<float>(largest);
}

// Tensor cores multiply bytes as they are.
bool HasNoZeroPoint(const Call& call) {
  return !call.Has(op::kWeightZero) ||
         (call.IsConstant(op::kWeightZero) &&
          std::ranges::all_of(Elements<uint8_t>(call.inputs[op::kWeightZero].constant),
                              [](uint8_t zero) { return zero == 0; }));
}

// Whether product_wgmma.cl can read the data, and has enough to do.
bool SuitsWarpgroups(const Context& context, const Call& call, const WeightShape& shape,
                     bool is_half) {
  const DeviceInfo& info = context.Info();
  const Operand& data = call.inputs[op::kData];
  if (info.compute_capability != 90 || info.max_work_group_size < 256 || shape.groups != 1 ||
      !SuitsTensorCores(context, call, shape) || !call.IsStatic() || call.Has(op::kScale) ||
      data.type.dtype != DType::kFloat32 || data.format.half != is_half) {
    return false;
  }
  const auto* matmul = call.op.As<op::MatMul>();
  const bool has_runs = matmul != nullptr
                            ? !matmul->transpose_data && shape.channels % (is_half ? 8 : 4) == 0
                            : data.format.layout == Layout::kChannelsLast && data.format.block == 8;
  const int64_t rows = ElementCount(call.outputs[0].Shape()) / shape.columns;
  // The parts of a weight that is not finite would meet zeros.
  return has_runs && FillsWarpgroups(info, rows, shape, is_half) &&
         (is_half || LargestMagnitude(call.inputs[op::kWeights]) < 0x1p127f);
}

// The nearest number of 11 bits.
float HighPart(float value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & 0xffffe000);
}

// In every order, an element's index is the sum of a part for its column and one for its channel
// and tap.
class Arrangement {
 public:
  Arrangement(const PackedWeights& packed, const WeightShape& shape)
      : order_(packed.order),
        bytes_(SizeOf(packed.weights.dtype)),
        shape_(shape),
        tap_size_(4 * SlicesPerTap(packed, shape.channels)),
        depth_(RoundUp(shape.taps * tap_size_, order_ == WeightOrder::kFragments ? 32 : 4)) {}

  Extents Shape() const {
    if (order_ == WeightOrder::kDepthwise) return {shape_.taps, CeilDiv(shape_.groups, 4), 1, 1, 4};
    if (order_ == WeightOrder::kFragments) {
      return {shape_.groups * CeilDiv(shape_.columns, 32), depth_ / 32, 32, 32};
    }
    if (order_ == WeightOrder::kGranules) return {CeilDiv(depth_, 64 / bytes_), Octets(), kOctet};
    return {shape_.groups * CeilDiv(shape_.columns, 4), depth_, 1, 1, 4};
  }

  int64_t ColumnPart(int64_t group, int64_t column) const {
    if (order_ == WeightOrder::kDepthwise) return group;
    if (order_ == WeightOrder::kSlices) {
      return (group * CeilDiv(shape_.columns, 4) + column / 4) * depth_ * 4 + column % 4;
    }
    if (order_ == WeightOrder::kGranules) {
      const int64_t octet = column / 16 * 2 + column / 2 % 2;
      return octet * kOctet + (column % 16 / 4 * 2 + column % 2) * (16 / bytes_);
    }
    const int64_t panel = group * CeilDiv(shape_.columns, 32) + column / 32;
    return panel * depth_ * 32 + column % 32 / 4 * (64 / bytes_) + column / 2 % 2 * (512 / bytes_) +
           column % 2 * (4 / bytes_);
  }

  int64_t ChannelPart(int64_t tap, int64_t channel) const {
    if (order_ == WeightOrder::kDepthwise) return tap * RoundUp(shape_.groups, 4);
    const int64_t k = tap * tap_size_ + channel;
    if (order_ == WeightOrder::kSlices) return 4 * k;
    if (order_ == WeightOrder::kGranules) {
      return bytes_ == 2 ? k / 32 * Octets() * kOctet + k % 32 / 8 * 64 + k % 8
                         : k / 16 * Octets() * kOctet + k % 4 * 32 + k % 16 / 4;
    }
    if (bytes_ == 1) return k / 32 * 1024 + k % 32 / 8 * 16 + k / 4 % 2 * 8 + k % 4;
    return k / 32 * 1024 + k / 4 % 2 * 512 + k % 32 / 8 * 8 + k / 2 % 2 * 4 + k % 2;
  }

  /// The elements of 8 columns in a granule. Of floats, the second half is the low parts.
  static constexpr int64_t kOctet = 256;

 private:
  int64_t Octets() const { return 2 * CeilDiv(shape_.columns, 16); }

  WeightOrder order_;
  int64_t bytes_;
  const WeightShape& shape_;
  int64_t tap_size_;
  int64_t depth_;
};

template <typename To, typename From, typename Convert>
void Rearrange(const WeightShape& shape, const Arrangement& arrangement, const From* from, To* to,
               Convert convert) {
  std::fill_n(to, ElementCount(arrangement.Shape()), To{});
  std::vector<std::pair<int64_t, int64_t>> moves;
  for (int64_t channel = 0; channel < shape.channels; ++channel) {
    for (int64_t tap = 0; tap < shape.taps; ++tap) {
      moves.emplace_back(channel * shape.channel_stride + tap,
                         arrangement.ChannelPart(tap, channel));
    }
  }
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t column = 0; column < shape.columns; ++column) {
      const From* source = from + group * shape.GroupStride() + column * shape.column_stride;
      To* target = to + arrangement.ColumnPart(group, column);
      for (const auto& [was, is] : moves) target[is] = convert(source[was]);
    }
  }
}

void SplitIntoParts(std::span<float> octets) {
  constexpr size_t kHalf = Arrangement::kOctet / 2;
  for (size_t start = 0; start < octets.size(); start += 2 * kHalf) {
    for (size_t i = start; i < start + kHalf; ++i) {
      const float whole = std::exchange(octets[i], HighPart(octets[i]));
      octets[i + kHalf] = HighPart(whole - octets[i]);
    }
  }
}

// The kernels expect the first axis down a texture and the second across it.
void PreferTexture(const Context& context, Packing& packing) {
  NotedFormat choice = context.Formats().ScopeOf(ToDims(packing.shape));
  if (choice.format.scope == MemoryScope::kTextureWeight) packing.scope = choice.format.scope;
  packing.note = std::move(choice.note);
}

void PackBias(const Context& context, const Call& call, WeightPacker& packer, Packing& packing) {
  const int64_t count = call.inputs[op::kBias].Shape()[0];
  const int64_t groups = GroupsOf(call.op);
  if (groups > 1 && count / groups % 4 != 0 && !IsDepthwise(call)) return;

  packing = {.name = "bias", .shape = {1, CeilDiv(count, 4), 1, 1, 4}};
  PreferTexture(context, packing);
  if (!IsTexture(packing.scope) && packing.note.empty()) return;
  packer.Pack(op::kBias, packing, [&](void* memory) {
    auto* to = static_cast<float*>(memory);
    std::fill_n(to, RoundUp(count, 4), 0.0f);
    std::copy_n(ElementsOf<float>(call.inputs[op::kBias].constant), count, to);
  });
}

bool CanPack(const Call& call) {
  if (!call.IsConstant(op::kWeights)) return false;
  const Operand& weights = call.inputs[op::kWeights];
  if (weights.type.dtype != DType::kFloat32 && SizeOf(weights.type.dtype) > 2) return false;
  // A MatMul with several matrices reads them as they are.
  const WeightShape shape(call);
  const int64_t count = ElementCount(weights.Shape());
  return count > 0 && count == shape.groups * shape.GroupStride();
}

}  // namespace

WeightShape::WeightShape(const Call& call) : groups(GroupsOf(call.op)) {
  const Extents shape = call.inputs[op::kWeights].Shape();
  if (const auto* matmul = call.op.As<op::MatMul>()) {
    channels = shape[shape.size() - 2];
    columns = shape.back();
    if (matmul->transpose_weights) std::swap(channels, columns);
    column_stride = matmul->transpose_weights ? channels : 1;
    channel_stride = matmul->transpose_weights ? 1 : columns;
    return;
  }
  taps = ElementCount(std::span(shape).subspan(2));
  const bool transposed = call.op.Is<op::ConvTranspose>();
  columns = transposed ? shape[1] : shape[0] / groups;
  channels = transposed ? shape[0] / groups : shape[1];
  column_stride = transposed ? taps : channels * taps;
  channel_stride = transposed ? columns * taps : taps;
}

const op::Window* WindowOf(const Op& op) {
  if (const auto* conv = op.As<op::Conv>()) return &conv->window;
  if (const auto* conv = op.As<op::ConvTranspose>()) return &conv->window;
  return nullptr;
}

int64_t GroupsOf(const Op& op) {
  if (const auto* conv = op.As<op::Conv>()) return conv->groups;
  if (const auto* conv = op.As<op::ConvTranspose>()) return conv->groups;
  return 1;
}

bool IsDepthwise(const Call& call) {
  // The kernel keeps a line of the window in registers.
  constexpr int64_t kWidestWindow = 32;
  const auto* conv = call.op.As<op::Conv>();
  const Dims& weights = call.inputs[op::kWeights].type.shape;
  return conv != nullptr && conv->groups > 1 && weights[0] == conv->groups && weights[1] == 1 &&
         conv->window.size.back() <= kWidestWindow;
}

bool WeightsFitHalf(const Operand& weights, float factor) {
  const float magnitude = LargestMagnitude(weights);
  return magnitude * factor <= 65504 && (magnitude >= 0x1p-12f || magnitude == 0);
}

float ScaleForHalf(const Operand& weights) {
  const float magnitude = LargestMagnitude(weights);
  if (magnitude == 0 || (magnitude >= 0x1p-12f && magnitude <= 65504)) return 1;
  return magnitude < 1 && magnitude > 0x1p-100f ? std::ldexp(1.0f, -std::ilogb(magnitude)) : 0;
}

int64_t SlicesPerTap(const PackedWeights& packed, int64_t channels) {
  const int64_t slices = CeilDiv(channels, 4);
  // A lane of a tensor core takes two slices, which one load fetches if they share a tap.
  const bool takes_two = packed.order == WeightOrder::kGranules
                             ? packed.weights.dtype == DType::kFloat16
                             : packed.order == WeightOrder::kFragments && slices > 1;
  return takes_two ? RoundUp(slices, 2) : slices;
}

PackedWeights PackWeights(const Context& context, const Call& call, WeightPacker& packer) {
  PackedWeights packed;
  if (call.IsConstant(op::kBias)) PackBias(context, call, packer, packed.bias);
  if (!CanPack(call)) return packed;

  const Operand& weights = call.inputs[op::kWeights];
  const WeightShape shape(call);
  Packing& packing = packed.weights;
  const bool is_float = weights.type.dtype == DType::kFloat32;
  const float scale = is_float && context.Formats().WantsHalf() ? ScaleForHalf(weights) : 0;
  const bool is_half = scale > 0 || weights.type.dtype == DType::kFloat16;
  const bool is_bytes = IsByte(weights.type.dtype) && HasNoZeroPoint(call);
  const bool suits_winograd = SuitsWinograd(context, call);
  // With so many channels, Winograd's transforms cost little beside what they save.
  if (SuitsWarpgroups(context, call, shape, is_half) &&
      !(suits_winograd && std::min(shape.channels, shape.columns) >= 256)) {
    packed.order = WeightOrder::kGranules;
  } else if (suits_winograd) {
    packed.order = WeightOrder::kWinograd;
    packing = PackWinogradWeights(call, packer);
    return packed;
  } else if (IsDepthwise(call)) {
    packed.order = WeightOrder::kDepthwise;
  } else {
    packed.order = (is_half || is_bytes) && SuitsTensorCores(context, call, shape)
                       ? WeightOrder::kFragments
                       : WeightOrder::kSlices;
  }

  if (scale > 0) packed.scale = scale;
  packing.dtype = is_half ? DType::kFloat16 : weights.type.dtype;
  const Arrangement arrangement(packed, shape);
  packing = {.name = fmt::format("order {}, {} groups, columns {} apart",
                                 static_cast<int>(packed.order), shape.groups, shape.column_stride),
             .shape = arrangement.Shape(),
             .dtype = packing.dtype};

  // On Adreno, float32 weights of a window that is both wide and high do better in a buffer.
  const op::Window* window = WindowOf(call.op);
  const bool is_wide_and_high =
      window != nullptr && window->size.back() > 1 && window->size[window->size.size() - 2] > 1;
  if (is_half || (is_float && !is_wide_and_high)) PreferTexture(context, packing);

  packer.Pack(op::kWeights, packing, [&](void* to) {
    const auto same = [](auto value) { return value; };
    if (is_half && !is_float) {
      Rearrange(shape, arrangement, ElementsOf<uint16_t>(weights.constant),
                static_cast<uint16_t*>(to), same);
    } else if (!is_float) {
      Rearrange(shape, arrangement, ElementsOf<uint8_t>(weights.constant),
                static_cast<uint8_t*>(to), same);
    } else if (is_half) {
      Rearrange(shape, arrangement, ElementsOf<float>(weights.constant), static_cast<uint16_t*>(to),
                [scale](float value) { return FloatToHalf(value * scale); });
    } else {
      Rearrange(shape, arrangement, ElementsOf<float>(weights.constant), static_cast<float*>(to),
                same);
      if (packed.order == WeightOrder::kGranules) {
        SplitIntoParts({static_cast<float*>(to), static_cast<size_t>(ElementCount(packing.shape))});
      }
    }
  });
  return packed;
}

}  // namespace tensorrt::gpu
