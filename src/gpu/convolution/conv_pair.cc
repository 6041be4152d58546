#include "gpu/convolution/conv_pair.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/dispatch.h"
#include "gpu/fusions/fusion.h"
#include "gpu/matmul/tiles.h"
#include "gpu/switches.h"

namespace tensorrt::gpu {
namespace {

// See conv_pair.cl.
constexpr int64_t kSlices = 4;
constexpr int64_t kMaxReach = 7;
constexpr int64_t kMaxPatchSide = 16;

constexpr int64_t LocalBytes(int64_t channels) {
  return 16 * kSlices * (channels + kMaxReach * kMaxReach + 4 + kMaxPatchSide * kMaxPatchSide);
}
static_assert(LocalBytes(192) <= 32768, "all that a desktop or a phone promises");

// So many products of bytes still add up exactly in a float.
int64_t MaxChannels(const DeviceInfo& info) {
  return info.local_memory_bytes >= LocalBytes(256) ? 256 : 192;
}

// A ConvPair of 8-bit convolutions. Its further inputs are the zero points and scales of both.
struct BytePair final : Fusion {
  static constexpr size_t kQuantization = op::ConvPair::kSecondBias + 1;

  std::string_view Name() const override { return op::ConvPair::kName; }
  Types Infer(const Call&) const override { return {result}; }
  bool Convolves() const override { return true; }
  FormatChoice ChooseFormats(const Context& context, const Call& call,
                             Readers readers) const override {
    return {{call.inputs[op::kData].format}, {context.Formats().BytesFor(result, readers)}};
  }
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker&) const override {
    return CreatePairKernel(context, call);
  }

  op::ConvPair both;
  TensorType result;
};

const op::ConvPair& BothOf(const Call& pair) {
  const auto* bytes = pair.op.As<BytePair>();
  return bytes != nullptr ? bytes->both : *pair.op.As<op::ConvPair>();
}

constexpr size_t kY = 0;
constexpr size_t kX = 1;

const op::Window& DepthwiseWindow(const Call& pair) { return BothOf(pair).second.window; }

int64_t ReachOf(const op::Window& window, size_t axis) {
  return (window.size[axis] - 1) * window.dilations[axis] + 1;
}

bool IsSmall(const op::Window& window, size_t axis) {
  return std::max({ReachOf(window, axis), window.strides[axis], window.pad_before[axis].Value(),
                   window.pad_after[axis].Value()}) <= kMaxReach;
}

// How work-groups divide the output.
struct Tiling {
  Tiling(const DeviceInfo& info, const Call& pair) {
    const op::Window& window = DepthwiseWindow(pair);
    const Extents data = pair.inputs[op::kData].Shape();
    const Extents output = pair.outputs[0].Shape();
    const int64_t planes = output[0] * CeilDiv(ImageShape(pair.outputs[0]).groups, kSlices);

    // Smaller patches overlap more, so they are only for filling the device.
    for (const int64_t patch_side : {kMaxPatchSide, int64_t{12}, int64_t{9}}) {
      groups = planes;
      patch_pixels = 1;
      for (const size_t axis : {kY, kX}) {
        const int64_t reach = ReachOf(window, axis);
        const int64_t extent = data[axis + 2];
        const int64_t longest = (patch_side - reach) / window.strides[axis] + 1;
        count[axis] = extent <= patch_side ? 1 : CeilDiv(output[axis + 2], longest);
        size[axis] = CeilDiv(output[axis + 2], count[axis]);
        groups *= count[axis];
        patch_pixels *= std::min(extent, (size[axis] - 1) * window.strides[axis] + reach);
      }
      if (2 * groups >= CoresOf(info)) break;
    }
  }

  int64_t size[2]{};
  int64_t count[2]{};
  int64_t groups = 0;
  int64_t patch_pixels = 0;  ///< At most.
};

Program SourceFor(const DeviceInfo& info, const Call& pair) {
  const op::ConvPair& both = BothOf(pair);
  Program source("conv_pair");
  source.Tensor("data", pair.inputs[op::kData]).Tensor("output", pair.outputs[0]);
  const DType weights = pair.inputs[op::kWeights].type.dtype;
  const DType filter = pair.inputs[op::ConvPair::kSecondWeights].type.dtype;
  source.Tensor("weights", weights).Tensor("bias", DType::kFloat32);
  source.Tensor("filter", filter).Tensor("filter_bias", DType::kFloat32);
  if (pair.op.Is<BytePair>()) {
    source.Define("QUANTIZED", 1).Tensor("data_zero", pair.inputs[op::kData].type.dtype);
    source.Tensor("weights_zero", weights).Tensor("scale", DType::kFloat32);
    source.Tensor("between_zero", both.first.activation.ResultType());
    source.Tensor("filter_zero", filter).Tensor("filter_scale", DType::kFloat32);
  }
  // The first convolution has a work-item for each slice of one pixel, or of two.
  source.Define("ROWS", Tiling(info, pair).patch_pixels * kSlices <= 256 ? 1 : 2).EarlyLoads();
  source.Define("SLICES", kSlices)
      .Define("MAX_CHANNELS", MaxChannels(info))
      .Define("MAX_TAPS", kMaxReach * kMaxReach)
      .Define("MAX_PIXELS", kMaxPatchSide * kMaxPatchSide)
      .Activation(both.first.activation, "FirstActivation")
      .Activation(both.second.activation);
  return source;
}

class PairKernel final : public Kernel {
 public:
  explicit PairKernel(const Context& context) : context_(context) {}

  std::unique_ptr<Launch> Specialize(const Call& pair, Queue& queue) const override {
    DispatchList launch(context_, pair);
    const Tiling tiling(context_.Info(), pair);
    const op::Window& window = DepthwiseWindow(pair);
    const Extents padding = ToExtents(window.pad_before);
    const ImageShape data(pair.inputs[op::kData]);
    const ImageShape output(pair.outputs[0]);

    Dispatch& dispatch =
        launch.Add(SourceFor(context_.Info(), pair), "ConvPair").InputImage(op::kData);
    for (size_t i = op::kWeights; i <= op::ConvPair::kSecondBias; ++i) dispatch.Input(i);
    if (pair.op.Is<BytePair>()) {
      Extents counts;
      for (size_t i = BytePair::kQuantization; i < pair.inputs.size(); ++i) {
        dispatch.Input(i);
        counts.push_back(pair.Has(i) ? ElementCount(pair.inputs[i].Shape()) : 0);
      }
      counts.resize(8);
      dispatch.Ints(counts);
    }
    dispatch.OutputImage(0)
        .Ints({data.width, data.height, output.width, output.height})
        .Ints({window.size[kX], window.size[kY], padding[kX], padding[kY]})
        .Ints({window.strides[kX], window.strides[kY], window.dilations[kX], window.dilations[kY]})
        .Ints({tiling.size[kX], tiling.size[kY], tiling.count[kX], tiling.count[kY]})
        .Ints({pair.Has(op::kBias), pair.Has(op::ConvPair::kSecondBias)})
        .Int(output.groups)
        .Cover(tiling.groups * dispatch.GroupSize());
    launch.name = fmt::format("pair {}x{}x{}", tiling.size[kY], tiling.size[kX], 4 * kSlices);
    return std::move(launch).Bind(queue);
  }

 private:
  const Context& context_;
};

bool CanRun(const DeviceInfo& info, const Call& first, const Call& second) {
  if (!first.IsStatic() || !second.IsStatic() || info.local_memory_bytes < LocalBytes(192)) {
    return false;
  }
  const Extents data = first.inputs[op::kData].Shape();
  const op::Conv& pointwise = *first.op.As<op::Conv>();
  const op::Conv same_pixel{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, 1, pointwise.activation};
  const op::Window& window = *WindowOf(second.op);
  return first.op == same_pixel && IsDepthwise(second) && ElementCount(data) > 0 &&
         data[1] <= MaxChannels(info) && IsSmall(window, kY) && IsSmall(window, kX);
}

bool SavesTime(const DeviceInfo& info, const Call& pair) {
  // The kernel's arithmetic is slower than that of a tiled product. This much of it, for each core,
  // should take less time than the launch that it saves.
  constexpr int64_t kMaxMultiplications = 300'000;
  const bool is_wanted =
      info.vendor == Vendor::kNvidia || IsSwitchedOn("TENSORRT_OPENCL_CONV_PAIRS");
  if (!is_wanted || !WhyTooLarge(pair).empty()) return false;
  const Tiling tiling(info, pair);
  const int64_t for_each_column =
      tiling.patch_pixels * pair.inputs[op::kData].Shape()[1] +
      tiling.size[kY] * tiling.size[kX] * ElementCount(DepthwiseWindow(pair).size);
  return CeilDiv(tiling.groups, CoresOf(info)) <=
         kMaxMultiplications / (4 * kSlices * for_each_column);
}

}  // namespace

bool CanRunPair(const DeviceInfo& info, const Call& pair) {
  const auto [first, second] = op::SplitPair(pair);
  return first.outputs[0].type.dtype == DType::kFloat32 &&
         second.outputs[0].type.dtype == DType::kFloat32 && CanRun(info, first, second);
}

bool PairPaysOff(const DeviceInfo& info, const Call& pair) {
  return CanRunPair(info, pair) && SavesTime(info, pair);
}

std::optional<Call> JoinBytePair(const Context& context, std::span<const Call> group) {
  const auto keeps_bytes = [](const Call& call) {
    return call.op.Is<op::Conv>() && IsByte(call.inputs[op::kData].type.dtype) &&
           IsByte(call.outputs[0].type.dtype) && !call.Has(op::kResidual);
  };
  if (!IsChainOfTwo(group) || !std::ranges::all_of(group, keeps_bytes) ||
      !CanRun(context.Info(), group[0], group[1])) {
    return {};
  }
  BytePair bytes;
  bytes.both = {*group[0].op.As<op::Conv>(), *group[1].op.As<op::Conv>()};
  bytes.result = group[1].outputs[0].type;
  Call pair{std::move(bytes), {group[0].inputs[op::kData]}, group[1].outputs, group[1].node};
  const auto take = [&](std::initializer_list<size_t> inputs) {
    for (const Call& call : group) {
      for (const size_t i : inputs) pair.inputs.push_back(call.Has(i) ? call.inputs[i] : Operand{});
    }
  };
  take({op::kWeights, op::kBias});
  take({op::kDataZero, op::kWeightZero, op::kScale});
  return SavesTime(context.Info(), pair) ? std::optional(std::move(pair)) : std::nullopt;
}

std::unique_ptr<Kernel> CreatePairKernel(const Context& context, const Call& pair) {
  context.Request(SourceFor(context.Info(), pair));
  return std::make_unique<PairKernel>(context);
}

}  // namespace tensorrt::gpu
