#include "gpu/layouts/geometry.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

Sources AppendSources(const Call& call) {
  Program source = MoverSource("append", call);
  DeclareMoved(source, "rows", call, call.inputs[1]);
  return {source};
}

void PlanAppend(const Call& call, const Sources& sources, DispatchList& launch) {
  const int axis = call.op.As<op::Append>()->axis;
  const Lines lines(call.outputs[0].Shape(), axis);
  const int64_t count = call.inputs[1].Shape()[axis];
  launch.name = "append";

  Dispatch& lengthen = launch.Add(sources[0], "lengthen").Input(0).Output(0).Int(lines.outer);
  lengthen.Int(call.inputs[0].Shape()[axis] * lines.inner).Int(lines.length * lines.inner);
  lengthen.is_needless_in_place = true;
  CoverQuads(lengthen, lines.outer, lines.length * lines.inner);

  Dispatch& append = launch.Add(sources[0], "append").Input(1).Input(2).Output(0).Faults();
  append.Int(lines.outer).Int(lines.outer / call.inputs[2].Shape()[0]);
  CoverQuads(append.Int(count).Int(lines.length).Int(lines.inner), lines.outer,
             count * lines.inner);
}

}  // namespace

const Primitive kAppend{AppendSources, PlanAppend};

}  // namespace tensorrt::gpu
