// A shuffle of channels, with the concatenation before it and the split after it.

#include <algorithm>

#include "gpu/fusions/fusion.h"
#include "gpu/layouts/geometry.h"
#include "gpu/layouts/half_range.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"
#include "gpu/simple_kernels.h"

namespace tensorrt::gpu {
namespace {

// Of one or two inputs and as many outputs. The inputs' channels form `groups` equal runs, which
// take turns in the result. Each output is a range of that.
struct ChannelShuffle final : Fusion {
  std::string_view Name() const override { return "channel_shuffle"; }
  Types Infer(const Call&) const override { return outputs; }
  FormatChoice ChooseFormats(const Context& context, const Call& call,
                             Readers readers) const override;
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker& packer) const override;

  int64_t groups = 1;
  int64_t group_channels = 1;
  int64_t starts[2] = {};
  Types outputs;
};

Sources ShuffleSources(const Call& call) {
  Program source("channel_shuffle");
  source.Tensor("x0", call.inputs.front()).Tensor("x1", call.inputs.back());
  source.Tensor("first", call.outputs.front()).Tensor("second", call.outputs.back());
  return {source.EarlyLoads()};
}

void PlanShuffle(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& shuffle = *call.op.As<ChannelShuffle>();
  PixelGrid grid(call);
  const int64_t first_groups = grid.extents[2];
  if (call.outputs.size() == 2) grid.extents[2] += ImageShape(call.outputs[1]).groups;
  Dispatch& dispatch = launch.Add(sources[0], "channel_shuffle");
  dispatch.InputImage(0).InputImage(call.inputs.size() - 1);
  grid.AddTo(dispatch.OutputImage(0).OutputImage(call.outputs.size() - 1));
  dispatch.Int(first_groups).Ints(shuffle.starts).Int(shuffle.groups).Int(shuffle.group_channels);
  dispatch.Cover(grid.Count());
}

FormatChoice ChannelShuffle::ChooseFormats(const Context& context, const Call& call,
                                           Readers readers) const {
  FormatChoice choice;
  for (const Operand& input : call.inputs) choice.inputs.push_back(input.format);
  const bool are_half = std::ranges::all_of(choice.inputs, &Format::half);
  for (const TensorType& type : outputs) {
    choice.outputs.push_back(context.Formats().ActivationFor(type, readers).format);
    choice.outputs.back().half &= are_half;
  }
  return choice;
}

std::unique_ptr<Kernel> ChannelShuffle::Prepare(const Context& context, const Call& call,
                                                WeightPacker&) const {
  static constexpr Primitive kShuffle{ShuffleSources, PlanShuffle};
  return PrepareGeneral(context, call, kShuffle);
}

}  // namespace

bool InterleavesHalves(const Call& call) {
  const auto& shuffle = *call.op.As<ChannelShuffle>();
  const TensorType& half = call.inputs[0].type;
  return shuffle.groups == 2 && call.inputs.size() == 2 && call.inputs[1].type == half &&
         call.outputs.size() == 2 && call.outputs[0].type == half && call.outputs[1].type == half &&
         shuffle.starts[0] == 0 && shuffle.starts[1] == shuffle.group_channels;
}

std::optional<Call> JoinChannelShuffle(const Context&, std::span<const Call> group) {
  Chain chain(group);
  const Call* concat = chain.Take<op::Concat>();
  const Call* split = chain.Take<op::Reshape>();
  const Call* swap = chain.Take<op::Transpose>();
  if (split == nullptr || swap == nullptr || chain.Take<op::Reshape>() == nullptr) return {};
  const Operand& whole = chain.Result();
  const std::vector<int>& perm = swap->op.As<op::Transpose>()->perm;
  const auto has_elements = [](const Operand& x) { return ElementCount(x.Shape()) > 0; };
  if (!IsFloatImage(whole) || whole.type != split->inputs[0].type || !split->IsStatic() ||
      (perm != std::vector{0, 2, 1, 3, 4} && perm != std::vector{0, 2, 1, 3}) ||
      (concat != nullptr && (concat->op != op::Concat{1} || concat->inputs.size() > 2)) ||
      !std::ranges::all_of(group[0].inputs, has_elements) || chain.Rest().size() > 2) {
    return {};
  }
  const Extents runs = split->outputs[0].Shape();
  if (whole.type.shape[0] != runs[0] || whole.type.shape[1] != runs[1] * runs[2]) return {};

  ChannelShuffle shuffle;
  shuffle.groups = runs[1];
  shuffle.group_channels = runs[2];
  std::vector<Operand> outputs;
  for (const Call& call : chain.Rest()) {
    const auto* slice = call.op.As<op::Slice>();
    if (slice == nullptr || call.Input(0) != whole.value || !call.IsStatic() ||
        !slice->starts[1].IsStatic() || !has_elements(call.outputs[0])) {
      return {};
    }
    Dims shape = whole.type.shape;
    shape[1] = slice->shape[1];
    if (call.op != op::Slice{{0, slice->starts[1], 0, 0}, Dims(4, 1), shape}) return {};
    shuffle.starts[outputs.size()] = slice->starts[1].Value();
    outputs.push_back(call.outputs[0]);
  }
  if (outputs.empty()) outputs.push_back(whole);
  for (const Operand& output : outputs) shuffle.outputs.push_back(output.type);
  return Call{std::move(shuffle), group[0].inputs, std::move(outputs), swap->node};
}

}  // namespace tensorrt::gpu
