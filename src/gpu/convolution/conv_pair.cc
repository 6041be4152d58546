#include "gpu/convolution/conv_pair.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/dispatch.h"
#include "gpu/matmul/tiles.h"
#include "gpu/switches.h"

namespace tensorrt::gpu {
namespace {

// See conv_pair.cl.
constexpr int64_t kSlices = 4;
constexpr int64_t kMaxChannels = 192;
constexpr int64_t kMaxReach = 7;
constexpr int64_t kMaxPatchSide = 16;
constexpr int64_t kLocalBytes =
    16 * kSlices * (kMaxChannels + kMaxReach * kMaxReach + 2 + kMaxPatchSide * kMaxPatchSide);
static_assert(kLocalBytes <= 32768, "all that a desktop or a phone promises");

constexpr size_t kY = 0;
constexpr size_t kX = 1;

const op::Window& DepthwiseWindow(const Call& pair) {
  return pair.op.As<op::ConvPair>()->second.window;
}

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

Program SourceFor(const Call& pair) {
  const auto& both = *pair.op.As<op::ConvPair>();
  Program source("conv_pair");
  source.Tensor("data", pair.inputs[op::kData]).Tensor("output", pair.outputs[0]);
  for (const char* name : {"weights", "bias", "filter", "filter_bias"}) {
    source.Tensor(name, DType::kFloat32);
  }
  source.Define("SLICES", kSlices)
      .Define("MAX_CHANNELS", kMaxChannels)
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

    Dispatch& dispatch = launch.Add(SourceFor(pair), "ConvPair").InputImage(op::kData);
    for (size_t i = op::kWeights; i <= op::ConvPair::kSecondBias; ++i) dispatch.Input(i);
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

}  // namespace

bool CanRunPair(const DeviceInfo& info, const Call& pair) {
  if (!pair.IsStatic() || info.local_memory_bytes < kLocalBytes) return false;
  const auto [first, second] = op::SplitPair(pair);
  const Extents data = first.inputs[op::kData].Shape();
  const op::Conv& pointwise = *first.op.As<op::Conv>();
  const op::Conv same_pixel{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, 1, pointwise.activation};
  const op::Window& window = DepthwiseWindow(pair);
  return first.op == same_pixel && IsDepthwise(second) && ElementCount(data) > 0 &&
         data[1] <= kMaxChannels && pair.outputs[0].type.dtype == DType::kFloat32 &&
         first.outputs[0].type.dtype == DType::kFloat32 && IsSmall(window, kY) &&
         IsSmall(window, kX);
}

bool PairPaysOff(const DeviceInfo& info, const Call& pair) {
  // The kernel's arithmetic is slower than that of a tiled product. This much of it, for each core,
  // should take less time than the launch that it saves.
  constexpr int64_t kMaxMultiplications = 300'000;
  const bool is_wanted =
      info.vendor == Vendor::kNvidia || IsSwitchedOn("TENSORRT_OPENCL_CONV_PAIRS");
  if (!is_wanted || !WhyTooLarge(pair).empty() || !CanRunPair(info, pair)) return false;
  const Tiling tiling(info, pair);
  const int64_t for_each_column =
      tiling.patch_pixels * pair.inputs[op::kData].Shape()[1] +
      tiling.size[kY] * tiling.size[kX] * ElementCount(DepthwiseWindow(pair).size);
  return CeilDiv(tiling.groups, CoresOf(info)) <=
         kMaxMultiplications / (4 * kSlices * for_each_column);
}

std::unique_ptr<Kernel> CreatePairKernel(const Context& context, const Call& pair) {
  context.Request(SourceFor(pair));
  return std::make_unique<PairKernel>(context);
}

}  // namespace tensorrt::gpu
