// Reduce, Scan, Softmax and Normalize.

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/layouts/geometry.h"
#include "gpu/layouts/image_view.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"
#include "gpu/reduction/normalize.h"

namespace tensorrt::gpu {
namespace {

Sources ReduceSources(const Call& call) {
  Program source = UnarySource(UsesPixels(call) ? "reduce_pixels" : "reduce", call);
  if (UsesPixels(call)) {
    source.Define("KIND", static_cast<int>(call.op.As<op::Reduce>()->kind)).EarlyLoads();
  } else {
    source.Define("RANK", AxesWidth(call.outputs[0].type.Rank()));
  }
  DefineCombining(source, call.outputs[0].type.dtype);
  return {source};
}

void PlanReducePixels(const Call& call, const Program& source, DispatchList& launch) {
  const ImageShape from(call.inputs[0]);
  const ImageShape to(call.outputs[0]);
  const Extents window = {to.width == 1 ? from.width : 1, to.height == 1 ? from.height : 1};
  const bool is_channels_last = call.inputs[0].format.layout == Layout::kChannelsLast;
  PixelGrid grid(call);
  grid.groups_first = is_channels_last;

  Dispatch& reduce = launch.Add(source, "reduce_pixels").InputImage(0).OutputImage(0);
  grid.AddTo(reduce).Ints(window);
  // A few long windows each take a whole work-group, even if it then reads scattered pixels.
  const bool is_sparse = ElementCount(window) >= 512 &&
                         grid.Count() < int64_t{4} * launch.GetContext().Info().compute_units;
  const Teams teams(launch.GetContext(), reduce, grid.Count(), ElementCount(window),
                    is_sparse || (!is_channels_last && to.width == 1));
  teams.Cover(reduce, grid.Count());
}

// Some of a tensor's axes, with neighbours merged.
StridedView PickAxes(const Extents& shape, const std::vector<int>& axes, bool listed) {
  const Extents strides = RowMajorStrides(shape);
  StridedView view;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1 || std::binary_search(axes.begin(), axes.end(), axis) != listed) continue;
    if (!view.shape.empty() && view.strides.back() == shape[axis] * strides[axis]) {
      view.shape.back() *= shape[axis];
      view.strides.back() = strides[axis];
    } else {
      view.shape.push_back(shape[axis]);
      view.strides.push_back(strides[axis]);
    }
  }
  return view;
}

void PlanReduce(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& reduce = *call.op.As<op::Reduce>();
  if (UsesPixels(call)) return PlanReducePixels(call, sources[0], launch);

  const Extents shape = call.inputs[0].Shape();
  const int rank = static_cast<int>(shape.size());
  const StridedView kept = PickAxes(shape, reduce.axes, false);
  const StridedView reduced = PickAxes(shape, reduce.axes, true);
  const int64_t count = ElementCount(kept.shape);
  const int64_t length = ElementCount(reduced.shape);

  Dispatch& first = launch.Add(sources[0], "reduce");
  const Teams teams(launch.GetContext(), first, count, length,
                    !reduced.strides.empty() && reduced.strides.back() == 1);
  const int64_t total_count = teams.parts > 1 ? teams.parts * count : 0;
  const int64_t totals = launch.ReserveScratch(total_count * SizeOf(call.outputs[0].type.dtype));
  const auto bind = [&](Dispatch& dispatch, bool reads_totals) -> Dispatch& {
    dispatch.Input(0).Scratch(totals).Output(0);
    for (const StridedView* view : {&kept, &reduced}) {
      dispatch.Ints(ExtentAxes(view->shape, rank)).Ints(StrideAxes(view->strides, rank));
    }
    dispatch.Int(count).Int(length).Int(teams.parts).Int(reads_totals);
    return dispatch.Int(static_cast<int>(reduce.kind));
  };
  teams.Cover(bind(first, false), teams.parts * count);
  if (teams.parts > 1) {
    Dispatch& second = bind(launch.Add(sources[0], "reduce"), true);
    Teams(launch.GetContext(), second, count, teams.parts, false).Cover(second, count);
  }
}

Sources ScanSources(const Call& call) {
  Program source = UnarySource("reduce", call).Define("RANK", AxesWidth(1));
  DefineCombining(source, call.outputs[0].type.dtype);
  return {source};
}

void PlanScan(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& scan = *call.op.As<op::Scan>();
  const Lines lines(call.inputs[0].Shape(), scan.axis);
  const auto kind = scan.product ? op::ReduceKind::kProduct : op::ReduceKind::kSum;

  // Each member also adds up the totals of those before it, so it should have a few elements.
  Dispatch& first = launch.Add(sources[0], "scan");
  const Teams teams(launch.GetContext(), first, lines.Count(), CeilDiv(lines.length, 4),
                    lines.inner == 1);
  const bool is_split = teams.parts > 1;
  const int64_t jobs = teams.parts * lines.Count();
  const int64_t totals =
      launch.ReserveScratch(is_split ? jobs * SizeOf(call.outputs[0].type.dtype) : 0);
  const auto finish = [&](Dispatch& dispatch, bool writes_totals) {
    dispatch.Input(0).Scratch(totals).Output(0).Int(lines.Count()).Int(lines.length);
    dispatch.Int(lines.inner).Int(CeilDiv(lines.length, teams.parts * teams.size));
    teams.Cover(dispatch.Int(teams.parts).Int(writes_totals).Int(static_cast<int>(kind)), jobs);
  };
  finish(first, is_split);
  if (is_split) finish(launch.Add(sources[0], "scan"), false);
}

void CoverLines(const Lines& lines, Dispatch& dispatch, const Context& context) {
  const Teams teams(context, dispatch, lines.Count(), CeilDiv(lines.length, 4), lines.inner == 1);
  teams.Cover(dispatch, lines.Count());
}

Sources SoftmaxSources(const Call& call) { return {UnarySource("softmax", call)}; }

void PlanSoftmax(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& softmax = *call.op.As<op::Softmax>();
  const Lines lines(call.inputs[0].Shape(), softmax.axis);
  Dispatch& dispatch = launch.Add(sources[0], "softmax").Input(0).Output(0);
  dispatch.Int(lines.Count()).Int(lines.length).Int(lines.inner).Int(softmax.log);
  CoverLines(lines, dispatch, launch.GetContext());
}

Sources NormalizeSources(const Call& call) { return {NormalizeSource(call)}; }

void PlanNormalize(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto bind = [](Dispatch& dispatch) { dispatch.Input(0).Input(1).Input(2).Output(0); };
  AddNormalize(sources[0], call, bind, launch);
}

}  // namespace

Program NormalizeSource(const Call& call) {
  Program source = UnarySource("normalize", call);
  return source.Tensor("scale", DType::kFloat32).Tensor("bias", DType::kFloat32).EarlyLoads();
}

void AddNormalize(const Program& source, const Call& call, FunctionRef<void(Dispatch&)> bind,
                  DispatchList& launch) {
  const auto& normalize = *call.op.As<op::Normalize>();
  const Lines lines(call.inputs[0].Shape(), call.inputs[0].type.Rank() - 1);
  Dispatch& first = launch.Add(source, "normalize_rows");
  const Context& context = launch.GetContext();
  Teams teams(context, first, lines.Count(), CeilDiv(lines.length, 4), true);
  // A warp holds so long a row in its registers, and adds it up without a barrier.
  if (context.Info().compute_capability >= 80 && lines.length <= 1024) {
    teams.size = std::min<int64_t>(first.GroupSize(), 32);
  }
  const int64_t stretch = RoundUp(CeilDiv(lines.length, teams.parts), 4);
  const int64_t parts = CeilDiv(lines.length, stretch);
  const int64_t moments = launch.ReserveScratch(parts > 1 ? 8 * parts * lines.Count() : 0);
  const auto finish = [&](Dispatch& dispatch, bool measures) {
    bind(dispatch);
    dispatch.Scratch(moments).Int(lines.Count()).Int(lines.length).Float(normalize.epsilon);
    dispatch.Int(normalize.subtract_mean).Int(call.Has(1)).Int(call.Has(2));
    teams.Cover(dispatch.Int(parts).Int(stretch).Int(measures), parts * lines.Count());
  };
  finish(first, parts > 1);
  if (parts > 1) finish(launch.Add(source, "normalize_rows"), false);
}

const Primitive kReduce{ReduceSources, PlanReduce};
const Primitive kScan{ScanSources, PlanScan};
const Primitive kSoftmax{SoftmaxSources, PlanSoftmax};
const Primitive kNormalize{NormalizeSources, PlanNormalize};

}  // namespace tensorrt::gpu
