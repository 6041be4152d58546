// A depthwise convolution and the layer norm over its channels, as in ConvNeXt.

#include "base/arithmetic.h"
#include "gpu/dispatch.h"
#include "gpu/fusions/fusion.h"
#include "gpu/matmul/tiles.h"

namespace tensorrt::gpu {
namespace {

// A work-group holds all the slices of some pixels.
constexpr int64_t kThreads = 256;

// A product's inputs and then these. The result is [N, H, W, C].
struct DepthwiseNorm final : Fusion {
  enum Input : size_t { kGain = op::kProductInputCount, kShift, kInputCount };

  std::string_view Name() const override { return "depthwise_norm"; }
  Types Infer(const Call&) const override { return {result}; }
  bool Convolves() const override { return true; }
  FormatChoice ChooseFormats(const Context& context, const Call& call,
                             Readers readers) const override {
    return {{call.inputs[op::kData].format}, {context.Formats().Plain(readers)}};
  }
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker& packer) const override;

  op::Conv conv;
  op::Normalize normalize;
  TensorType result;
};

// The convolution, as if it wrote the result.
Call ConvOf(const Call& call) {
  Call conv{call.op.As<DepthwiseNorm>()->conv, call.inputs, call.outputs};
  Operand& output = conv.outputs[0];
  const Dims nhwc = output.type.shape;
  output.type.shape = {nhwc[0], nhwc[3], nhwc[1], nhwc[2]};
  output.format = {.layout = Layout::kChannelsLast, .block = 4, .half = output.format.half};
  return conv;
}

class DepthwiseNormKernel final : public Kernel {
 public:
  DepthwiseNormKernel(const Context& context, const Call& call, WeightPacker& packer)
      : context_(context),
        conv_(ConvOf(call)),
        problem_(DescribeProblem(conv_, PackWeights(context, conv_, packer))),
        tile_(RankTiles(context.Info(), problem_)[0]) {
    conv_.inputs.clear();  // They hold the constants.
    problem_.adjacent_rows = false;
    context.Request(Source());
  }

  std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const override {
    DispatchList launch(context_, call);
    const op::Normalize& normalize = call.op.As<DepthwiseNorm>()->normalize;
    Geometry g = problem_.geometry;
    g.column_tiles = MakeDivisor(g.column_slices);
    g.row_tiles = MakeDivisor(CeilDiv(g.grid_x.value, tile_.rows));
    const int64_t runs = int64_t{g.rows} / g.grid_x.value * g.row_tiles.value;
    const int64_t runs_in_group = std::max(128 / g.column_slices, 1);

    Dispatch& dispatch = launch.Add(Source(), "Product");
    PassOperands(dispatch, problem_, g);
    dispatch.Input(DepthwiseNorm::kGain).Input(DepthwiseNorm::kShift).Float(normalize.epsilon);
    dispatch.Ints({call.Has(DepthwiseNorm::kGain), call.Has(DepthwiseNorm::kShift)});
    dispatch.Cover({runs * g.column_slices}, {runs_in_group * g.column_slices});
    launch.name = fmt::format("depthwise by {}x4 norm", tile_.rows);
    return std::move(launch).Bind(queue);
  }

 private:
  Program Source() const {
    Program source = SourceFor(problem_, tile_);
    source.Define("NORMALIZES", 1).Tensor("gain", DType::kFloat32).Tensor("shift", DType::kFloat32);
    return source;
  }

  const Context& context_;
  Call conv_;
  Problem problem_;
  Tile tile_;
};

std::unique_ptr<Kernel> DepthwiseNorm::Prepare(const Context& context, const Call& call,
                                               WeightPacker& packer) const {
  return std::make_unique<DepthwiseNormKernel>(context, call, packer);
}

}  // namespace

std::optional<Call> JoinDepthwiseNorm(const Context& context, std::span<const Call> group) {
  Chain chain(group);
  const Call* conv = chain.Take<op::Conv>();
  const Call* transpose = chain.Take<op::Transpose>();
  const Call* norm = chain.Take<op::Normalize>();
  // Only NVIDIA's driver is known to allow every kernel so large a work-group.
  if (conv == nullptr || transpose == nullptr || norm == nullptr || !chain.Rest().empty() ||
      context.Info().compute_capability == 0 || context.Formats().WantsTextures() ||
      context.Info().max_work_group_size < kThreads || !TransposesToNhwc(transpose->op) ||
      !conv->IsStatic() || !IsFloatImage(conv->inputs[op::kData]) || !IsDepthwise(*conv) ||
      conv->Has(op::kResidual) || !conv->op.Activation()->Empty() ||
      norm->Input(0) != transpose->outputs[0].value ||
      !norm->op.As<op::Normalize>()->subtract_mean) {
    return {};
  }
  const Extents shape = norm->outputs[0].Shape();
  if (shape[3] % 4 != 0 || shape[3] > 4 * kThreads || ElementCount(shape) == 0) return {};

  DepthwiseNorm fusion;
  fusion.conv = *conv->op.As<op::Conv>();
  fusion.normalize = *norm->op.As<op::Normalize>();
  fusion.result = norm->outputs[0].type;
  Call call{std::move(fusion), conv->inputs, norm->outputs, conv->node};
  call.inputs.resize(DepthwiseNorm::kGain);
  for (const size_t i : {1, 2}) call.inputs.push_back(norm->Has(i) ? norm->inputs[i] : Operand{});
  return call;
}

}  // namespace tensorrt::gpu
