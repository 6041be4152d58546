// Sort and Suppress.

#include "gpu/reduction/sorting.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

constexpr int64_t kEntryBytes = 16;

Sources SortSources(const Call& call) {
  return {SortSource(call.inputs[0].type.dtype, call.inputs[0].format)};
}

void PlanSort(const Call& call, const Sources& sources, DispatchList& launch) {
  const auto& sort = *call.op.As<op::Sort>();
  const auto bind = [](Dispatch& dispatch) { dispatch.Input(0).Output(0).Output(1); };
  AddSort(sources[0], Lines(call.inputs[0].Shape(), sort.axis), sort.count.Value(), sort.descending,
          bind, launch);
}

Sources SuppressSources(const Call&) {
  return {Program("suppress").Tensor("src", DType::kFloat32).ExactDivision()};
}

void PlanSuppress(const Call& call, const Sources& sources, DispatchList& launch) {
  const Extents shape = call.outputs[0].Shape();
  Dispatch& suppress = launch.Add(sources[0], "suppress");
  for (size_t i = 0; i < call.inputs.size(); ++i) suppress.Input(i);
  suppress.Scratch(launch.ReserveScratch(ElementCount(shape))).Output(0);
  suppress.Int(shape[1]).Int(shape[2]).Cover(shape[0] * shape[1] * suppress.GroupSize());
}

}  // namespace

Program SortSource(DType dtype, const Format& format) {
  Program source("sort");
  return source.Tensor("src", dtype, format).Tensor("values", dtype);
}

void AddSort(const Program& source, const Lines& lines, int64_t kept, bool descending,
             FunctionRef<void(Dispatch&)> bind, DispatchList& launch) {
  const auto add = [&](const char* kernel) -> Dispatch& {
    Dispatch& dispatch = launch.Add(source, kernel);
    bind(dispatch);
    return dispatch.Int(lines.Count()).Int(lines.length).Int(lines.inner).Int(kept);
  };
  if (kept == 1) {
    Dispatch& select = add("select_first").Int(descending);
    const Teams teams(launch.GetContext(), select, lines.Count(), lines.length, lines.inner == 1);
    return teams.Cover(select, lines.Count());
  }

  int64_t run = std::min<int64_t>(launch.GetContext().Defaults().sort_tile,
                                  std::bit_ceil(static_cast<uint64_t>(lines.length)));
  const int64_t elements = lines.Count() * lines.length;
  int64_t sorted = launch.ReserveScratch(run < lines.length ? elements * kEntryBytes : 0);
  int64_t merged = launch.ReserveScratch(2 * run < lines.length ? elements * kEntryBytes : 0);

  Dispatch& sort = add("sort_runs").Scratch(sorted);
  const int64_t span = std::max(run, 2 * sort.GroupSize());
  const int64_t groups = CeilDiv(lines.Count() * CeilDiv(lines.length, run), span / run);
  sort.Int(run).Int(span).Int(descending).Cover(groups * sort.GroupSize());
  for (; run < lines.length; run *= 2) {
    add("merge_runs").Scratch(sorted).Scratch(merged).Int(run).Cover(elements);
    std::swap(sorted, merged);
  }
}

const Primitive kSort{SortSources, PlanSort};
const Primitive kSuppress{SuppressSources, PlanSuppress};

}  // namespace tensorrt::gpu
