// Group and instance norms, on images in the layout that convolutions use.

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/fusions/fusion.h"
#include "gpu/layouts/geometry.h"
#include "gpu/layouts/half_range.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"
#include "gpu/simple_kernels.h"

namespace tensorrt::gpu {
namespace {

// Each takes 48 of the 1024 bytes of arguments that every device allows.
constexpr size_t kMaxInputs = 12;

// `then` of the normalised image and of any further inputs.
struct GroupNorm final : Fusion {
  std::string_view Name() const override { return "group_norm"; }
  Types Infer(const Call& call) const override { return {call.inputs[0].type}; }
  FormatChoice ChooseFormats(const Context& context, const Call& call,
                             Readers readers) const override;
  std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                  WeightPacker& packer) const override;

  int64_t groups = 1;
  float epsilon = 0;
  Expr then;
};

// The mean and the factor of each channel, as images of one pixel.
Operand MomentsOf(const Call& call) {
  const Dims& shape = call.inputs[0].type.shape;
  return {true, {DType::kFloat32, {shape[0], shape[1], 1, 1}}, {Layout::kBlocked, 4}};
}

Sources GroupNormSources(const Call& call) {
  const auto count = std::ssize(call.inputs);
  Call apply{op::Elementwise{}, call.inputs, call.outputs};
  for (int i = 0; i < 2; ++i) apply.inputs.push_back(MomentsOf(call));
  Expr& expr = apply.op.As<op::Elementwise>()->expr;
  std::vector<int32_t> x;
  for (const Operand& input : apply.inputs)
    x.push_back(expr.Input(std::ssize(x), input.type.dtype));
  x[0] = expr.Apply(ScalarOp::kMul, expr.Apply(ScalarOp::kSub, x[0], x[count]), x[count + 1]);
  expr.Inline(call.op.As<GroupNorm>()->then, x);
  return {Program("moments").Tensor("src", call.inputs[0]).EarlyLoads(),
          kElementwise.sources(apply)[0]};
}

void PlanGroupNorm(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& norm = *call.op.As<GroupNorm>();
  const Context& context = launch.GetContext();
  const ImageShape shape(call.inputs[0]);
  const int64_t slices = CeilDiv(shape.channels, 4);
  const int64_t pixels = shape.height * shape.width;
  launch.name = "group norm";

  Dispatch& measure = launch.Add(sources[0], "measure_parts");
  const Teams teams(context, measure, shape.batch * slices, pixels,
                    call.inputs[0].format.layout != Layout::kChannelsLast);
  const int64_t part_pixels = CeilDiv(pixels, teams.parts);
  const int64_t parts = CeilDiv(pixels, part_pixels);
  const int64_t of_parts = launch.ReserveScratch(shape.batch * shape.channels * parts * 8);
  const int64_t means = launch.ReserveScratch(shape.batch * slices * 16);
  const int64_t factors = launch.ReserveScratch(shape.batch * slices * 16);
  const Extents sizes = {pixels, part_pixels, parts, shape.batch};
  measure.InputImage(0).Scratch(of_parts).Ints(sizes).Int(shape.width);
  teams.Cover(measure, shape.batch * parts * slices);

  Dispatch& join = launch.Add(sources[0], "join_parts");
  join.Scratch(of_parts).Scratch(means).Scratch(factors).Ints(sizes);
  join.Int(shape.channels).Int(norm.groups).Float(norm.epsilon);
  Teams(context, join, shape.batch * norm.groups, shape.channels / norm.groups * parts, true)
      .Cover(join, shape.batch * norm.groups);

  Dispatch& apply = launch.Add(sources[1], "elementwise_pixels");
  PassBroadcastImages(apply, call);
  const ImageView view = BroadcastViewOf(MomentsOf(call));
  for (const int64_t offset : {means, factors}) apply.Scratch(offset).Bytes(&view, sizeof view);
  const PixelGrid grid(call);
  grid.AddTo(apply.OutputImage(0)).Cover(grid.Count());
}

FormatChoice GroupNorm::ChooseFormats(const Context& context, const Call& call,
                                      Readers readers) const {
  // No value of a group of 2^24 lies further from the mean, in standard deviations.
  constexpr double kFurthest = 4096;
  const Call elementwise{op::Elementwise{then}, call.inputs, call.outputs};
  FormatChoice choice = ChooseGeneralFormats(context, elementwise, readers);
  choice.outputs[0].half |=
      context.Formats().Plain(readers).half && ResultFitsHalf(elementwise, kFurthest);
  return choice;
}

std::unique_ptr<Kernel> GroupNorm::Prepare(const Context& context, const Call& call,
                                           WeightPacker&) const {
  static constexpr Primitive kGroupNorm{GroupNormSources, PlanGroupNorm};
  return PrepareGeneral(context, call, kGroupNorm);
}

}  // namespace

std::optional<Call> JoinGroupNorm(const Context&, std::span<const Call> group) {
  Chain chain(group);
  const Call* rows = chain.Take<op::Reshape>();
  const Call* normalize = chain.Take<op::Normalize>();
  if (rows == nullptr || normalize == nullptr || chain.Take<op::Reshape>() == nullptr) return {};
  const Operand& image = rows->inputs[0];
  const Operand& normalized = chain.Result();
  const Call* then = chain.Take<op::Elementwise>();
  const Dims& shape = rows->outputs[0].type.shape;
  if (!chain.Rest().empty() || !IsFloatImage(image) || normalized.type != image.type ||
      chain.Result().type != image.type || normalize->Has(1) || normalize->Has(2) ||
      !normalize->op.As<op::Normalize>()->subtract_mean || shape.size() != 3 ||
      shape[0] != image.type.shape[0] || !shape[1].IsStatic() || shape[1] == 0 ||
      !image.type.shape[1].IsStatic() || image.type.shape[1].Value() % shape[1].Value() != 0) {
    return {};
  }

  GroupNorm norm;
  norm.groups = shape[1].Value();
  norm.epsilon = normalize->op.As<op::Normalize>()->epsilon;
  std::vector<Operand> inputs = {image};
  const int32_t x = norm.then.Input(0, DType::kFloat32);
  if (then != nullptr) {
    std::vector<int32_t> terms;
    for (const Operand& input : then->inputs) {
      const bool is_image = input.value == normalized.value;
      terms.push_back(is_image ? x : norm.then.Input(std::ssize(inputs), input.type.dtype));
      if (!is_image) inputs.push_back(input);
    }
    norm.then.Inline(then->op.As<op::Elementwise>()->expr, terms);
  }
  if (inputs.size() > kMaxInputs) return {};
  return Call{std::move(norm), std::move(inputs), group.back().outputs, normalize->node};
}

}  // namespace tensorrt::gpu
