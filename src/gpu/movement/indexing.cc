// Gather and Scatter, and the makers of indices: Iota and DimValues.

#include <algorithm>
#include <array>

#include "gpu/layouts/geometry.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"
#include "gpu/reduction/sorting.h"

namespace tensorrt::gpu {
namespace {

// Up to here, looking at every update for every row is quicker than two more launches.
constexpr int64_t kMaxUnsortedUpdates = 32;

Sources GatherSources(const Call& call) { return {MoverSource("gather", call)}; }

void PlanGather(const Call& call, const Sources& sources, DispatchList& launch) {
  const Lines lines(call.inputs[0].Shape(), call.op.As<op::Gather>()->axis);
  const int64_t indices = ElementCount(call.inputs[1].Shape());
  const int64_t rows = lines.outer * indices;
  Dispatch& gather = launch.Add(sources[0], "gather").Input(0).Input(1).Output(0).Faults();
  gather.Int(rows).Int(indices).Int(lines.length).Int(lines.inner);
  CoverQuads(gather.Int(call.inputs[1].type.dtype == DType::kInt64), rows, lines.inner);
}

op::ReduceKind AsReduction(op::ScatterKind kind) {
  switch (kind) {
    case op::ScatterKind::kMul:
      return op::ReduceKind::kProduct;
    case op::ScatterKind::kMin:
      return op::ReduceKind::kMin;
    case op::ScatterKind::kMax:
      return op::ReduceKind::kMax;
    default:
      return op::ReduceKind::kSum;
  }
}

Sources ScatterSources(const Call& call) {
  const bool replaces = call.op.As<op::Scatter>()->kind == op::ScatterKind::kReplace;
  Sources sources = {(replaces ? MoverSource : UnarySource)("scatter", call)};
  if (replaces) {
    DeclareMoved(sources[0], "updates", call, call.inputs[2]);
  } else {
    DefineCombining(sources[0].Tensor("updates", call.inputs[2]), call.outputs[0].type.dtype);
  }
  // The one use of an extent: leaving out a program that no run can need.
  if (call.inputs[1].type.shape[0].Highest() > kMaxUnsortedUpdates) {
    sources.push_back(SortSource(DType::kInt32));
  }
  return sources;
}

void PlanScatter(const Call& call, const Sources& sources, DispatchList& launch) {
  const Extents shape = call.outputs[0].Shape();
  const Extents count = call.inputs[1].Shape();
  const bool sorts = count[0] > kMaxUnsortedUpdates;
  int64_t sorted = 0;
  int64_t order = 0;
  if (sorts) {
    const int64_t targets = launch.ReserveScratch(4 * count[0]);
    sorted = launch.ReserveScratch(4 * count[0]);
    order = launch.ReserveScratch(8 * count[0]);
    Dispatch& check = launch.Add(sources[0], "scatter_rows").Input(1).Scratch(targets).Faults();
    check.Int(count[0]).Int(shape[0]).Cover(count[0]);
    const auto bind = [&](Dispatch& sort) { sort.Scratch(targets).Scratch(sorted).Scratch(order); };
    AddSort(sources[1], Lines(count, 0), count[0], false, bind, launch);
    launch.name = "sorted_scatter";
  }
  Dispatch& scatter = launch.Add(sources[0], "scatter").Input(0).Input(2);
  (sorts ? scatter.Scratch(order) : scatter.Input(1)).Scratch(sorted).Output(0).Faults();
  scatter.Int(shape[0]).Int(shape[1]).Int(count[0]).Int(sorts);
  scatter.Int(static_cast<int>(AsReduction(call.op.As<op::Scatter>()->kind)));
  CoverQuads(scatter, shape[0], shape[1]);
}

Sources IntegerSources(const Call&) { return {Program("integers")}; }

void PlanIota(const Call& call, const Sources& sources, DispatchList& launch) {
  const int64_t count = call.op.As<op::Iota>()->count.Value();
  launch.Add(sources[0], "iota").Output(0).Int(count).Cover(count);
}

// The values travel as arguments: unlike a copy, that needs no host memory and can be recorded.
void PlanDimValues(const Call& call, const Sources& sources, DispatchList& launch) {
  const Extents values = ToExtents(call.op.As<op::DimValues>()->values);
  std::array<int64_t, 8> some{};
  for (int64_t first = 0; first < std::ssize(values); first += std::ssize(some)) {
    const int64_t count = std::min<int64_t>(std::ssize(some), std::ssize(values) - first);
    std::copy_n(values.begin() + first, count, some.begin());
    Dispatch& write = launch.Add(sources[0], "dim_values").Output(0).Bytes(&some, sizeof some);
    write.Int(first).Int(count).Cover(count);
  }
}

}  // namespace

const Primitive kGather{GatherSources, PlanGather};
const Primitive kScatter{ScatterSources, PlanScatter};
const Primitive kIota{IntegerSources, PlanIota};
const Primitive kDimValues{IntegerSources, PlanDimValues};

}  // namespace tensorrt::gpu
