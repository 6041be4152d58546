// The gate of a squeeze-and-excitation block: an image's means, through two small products.

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/fusions/fusion.h"
#include "gpu/matmul/weights.h"
#include "gpu/primitive.h"
#include "gpu/simple_kernels.h"

namespace tensorrt::gpu {
namespace {

// See excitation.cl.
constexpr int64_t kSlabSlices = 8;
constexpr int64_t kMaxHidden = 512;
constexpr int64_t kPixelsAhead = 8;

// (image, weights, optional bias, weights, optional bias), all float32.
struct Excitation final : Fusion {
  Excitation(const Call& squeeze, const Call& excite)
      : products{squeeze.op, excite.op},
        hidden(WeightShape(squeeze).columns),
        gate(excite.outputs[0].type) {}

  std::string_view Name() const override { return "excitation"; }
  Types Infer(const Call&) const override { return {gate}; }
  FormatChoice ChooseFormats(const Context&, const Call& call, Readers) const override {
    return {{call.inputs[0].format}, {{}}};
  }
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker& packer) const override;

  Op products[2];
  int64_t hidden;
  TensorType gate;
};

Sources ExcitationSources(const Call& call) {
  const auto& excitation = *call.op.As<Excitation>();
  Program source("excitation");
  source.Tensor("data", call.inputs[0]).Define("MAX_HIDDEN", kMaxHidden).EarlyLoads();
  for (const char* name : {"squeeze", "squeeze_bias", "excite", "excite_bias", "gate"}) {
    source.Tensor(name, DType::kFloat32);
  }
  return {source.Activation(*excitation.products[0].Activation(), "FirstActivation")
              .Activation(*excitation.products[1].Activation())};
}

void PlanExcitation(const Call& call, const Sources& sources, DispatchList& launch) {
  // Past this, one work-group takes longer to read the second weights than a launch does.
  constexpr int64_t kMostWeightsForOne = 1 << 16;
  const auto& excitation = *call.op.As<Excitation>();
  const DeviceInfo& info = launch.GetContext().Info();
  const ImageShape shape(call.inputs[0]);
  const int64_t pixels = shape.height * shape.width;
  const int64_t slices = CeilDiv(shape.channels, 4);
  const int64_t columns = ElementCount(call.outputs[0].Shape()) / shape.batch;
  launch.name = "excitation";

  Dispatch& squeeze = launch.Add(sources[0], "Squeeze");
  const int64_t size = squeeze.GroupSize();
  const int64_t slab = std::min(size, kSlabSlices);
  const int64_t slabs = CeilDiv(slices, slab);
  const int64_t parts = std::clamp<int64_t>(2 * info.compute_units / (shape.batch * slabs), 1,
                                            CeilDiv(pixels, size / slab * kPixelsAhead));
  const int64_t shares = launch.ReserveScratch(shape.batch * slabs * parts * excitation.hidden * 4);
  const bool is_one_launch = info.compute_capability > 0 && shape.batch <= kArrivalCounts &&
                             excitation.hidden * columns <= kMostWeightsForOne;
  const auto bind = [&](Dispatch& dispatch, int64_t groups) {
    const int64_t own_size = std::min(size, dispatch.GroupSize());
    const auto hidden = static_cast<int64_t>(std::bit_ceil<uint64_t>(excitation.hidden));
    dispatch.InputImage(0).Input(1).Input(2).Input(3).Input(4).Output(0).Scratch(shares).Arrivals();
    dispatch.Ints({pixels, shape.width, excitation.hidden, columns});
    dispatch.Ints({slab, slabs, parts, std::max<int64_t>(own_size / hidden, 1)});
    dispatch.Ints({call.Has(2), call.Has(4)}).Int(is_one_launch);
    dispatch.Cover({groups * own_size, shape.batch}, {own_size, 1});
  };
  bind(squeeze, slabs * parts);
  if (!is_one_launch) bind(launch.Add(sources[0], "Excite"), CeilDiv(columns, 4 * size));
}

// Both weights become [channel][column], padded with zeros to whole slabs and slices.
std::unique_ptr<Kernel> Excitation::Prepare(const Context& context, const Call& call,
                                            WeightPacker& packer) const {
  for (const size_t i : {0, 1}) {
    const Operand& weights = call.inputs[1 + 2 * i];
    const WeightShape shape(Call{products[i], {{}, weights}});
    const Packing packing{
        .name = fmt::format("excitation, columns {} apart", shape.column_stride),
        .shape = {RoundUp(shape.channels, 4 * kSlabSlices), RoundUp(shape.columns, 4)}};
    packer.Pack(1 + 2 * i, packing, [&](void* memory) {
      const float* from = Buffer{weights.constant->data, weights.constant->byte_offset}.As<float>();
      auto* to = static_cast<float*>(memory);
      std::fill_n(to, ElementCount(packing.shape), 0.0f);
      for (int64_t channel = 0; channel < shape.channels; ++channel) {
        for (int64_t column = 0; column < shape.columns; ++column) {
          to[channel * packing.shape[1] + column] =
              from[channel * shape.channel_stride + column * shape.column_stride];
        }
      }
    });
  }
  static constexpr Primitive kExcitation{ExcitationSources, PlanExcitation};
  return PrepareGeneral(context, call, kExcitation);
}

// The next product, if it takes one row of floats for each image to another.
const Call* TakeProduct(Chain& chain, int64_t batch) {
  chain.Take<op::Reshape>();
  const Call* call = chain.Take<op::Conv>();
  if (call == nullptr) call = chain.Take<op::MatMul>();
  if (call == nullptr || !call->IsStatic() || !call->IsConstant(op::kWeights) ||
      call->IsConstant(op::kData) || call->Has(op::kResidual) ||
      call->Input(op::kBias) == call->Input(op::kData) ||
      call->inputs[op::kWeights].type.dtype != DType::kFloat32 ||
      call->outputs[0].type.dtype != DType::kFloat32) {
    return nullptr;
  }
  const auto* matmul = call->op.As<op::MatMul>();
  const op::Window* window = WindowOf(call->op);
  const WeightShape shape(*call);
  const auto count = [](const Operand& operand) { return ElementCount(operand.Shape()); };
  const bool is_plain = matmul != nullptr ? !matmul->transpose_data
                                          : window->pad_before == Dims(window->size.size()) &&
                                                call->inputs[op::kData].type.shape[0] == batch;
  return is_plain && count(call->inputs[op::kData]) == batch * shape.channels &&
                 count(call->inputs[op::kWeights]) == shape.channels * shape.columns &&
                 count(call->outputs[0]) == batch * shape.columns && shape.columns > 0
             ? call
             : nullptr;
}

}  // namespace

std::optional<Call> JoinExcitation(const Context&, std::span<const Call> group) {
  // Each image reads all the weights, where a matrix product would share them.
  constexpr int64_t kMaxMultiplications = 1 << 24;
  Chain chain(group);
  const Call* mean = chain.Take<op::Reduce>();
  if (mean == nullptr || mean->op != op::Reduce{op::ReduceKind::kMean, {2, 3}} ||
      !IsFloatImage(mean->inputs[0]) || !mean->IsStatic()) {
    return {};
  }
  const Extents shape = mean->inputs[0].Shape();
  const Call* squeeze = TakeProduct(chain, shape[0]);
  const Call* excite = squeeze != nullptr ? TakeProduct(chain, shape[0]) : nullptr;
  if (excite == nullptr || !chain.Rest().empty() || ElementCount(shape) == 0) return {};
  const WeightShape second(*excite);
  if (second.channels > kMaxHidden || WeightShape(*squeeze).channels != shape[1] ||
      shape[0] * second.channels * std::max(shape[1], second.columns) > kMaxMultiplications) {
    return {};
  }
  Call call{Excitation(*squeeze, *excite), mean->inputs, excite->outputs, excite->node};
  for (const Call* product : {squeeze, excite}) {
    call.inputs.push_back(product->inputs[op::kWeights]);
    call.inputs.push_back(product->Has(op::kBias) ? product->inputs[op::kBias] : Operand{});
  }
  return call;
}

}  // namespace tensorrt::gpu
