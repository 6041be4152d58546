#include "base/arithmetic.h"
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

void AddLengthen(const Program& source, size_t cache, int axis, DispatchList& launch) {
  const Lines lines(launch.call.outputs[cache].Shape(), axis);
  Dispatch& lengthen = launch.Add(source, "lengthen").Input(cache).Output(cache).Int(lines.outer);
  lengthen.Int(launch.call.inputs[cache].Shape()[axis] * lines.inner)
      .Int(lines.length * lines.inner);
  lengthen.copied_input = cache;
  CoverQuads(lengthen, lines.outer, lines.length * lines.inner);
}

void PlanAppend(const Call& call, const Sources& sources, DispatchList& launch) {
  const int axis = call.op.As<op::Append>()->axis;
  const Lines lines(call.outputs[0].Shape(), axis);
  const int64_t count = call.inputs[1].Shape()[axis];
  launch.name = "append";
  AddLengthen(sources[0], 0, axis, launch);
  Dispatch& append = launch.Add(sources[0], "append").Input(1).Input(2).Output(0).Faults();
  append.Int(lines.outer).Int(lines.outer / call.inputs[2].Shape()[0]);
  CoverQuads(append.Int(count).Int(lines.length).Int(lines.inner), lines.outer,
             count * lines.inner);
}

using enum op::CacheHeads::Input;

bool HasHalfCaches(const Call& call) { return call.outputs[0].type.dtype == DType::kFloat16; }

Sources CacheHeadsSources(const Call& call) {
  // As half storage, so that an overflow is reported.
  const Format cache{.half = HasHalfCaches(call)};
  Program source("cache_heads");
  source.Tensor("projections", call.inputs[kProjections]).Tensor("queries", call.outputs[2]);
  source.Tensor("keys", DType::kFloat32, cache).Tensor("values", DType::kFloat32, cache);
  return {source, AppendSources({call.op, {call.inputs[0], call.inputs[1]}, {call.outputs[0]}})[0]};
}

void PlanCacheHeads(const Call& call, const Sources& sources, DispatchList& launch) {
  const op::CacheHeads& step = *call.op.As<op::CacheHeads>();
  const Extents shape = call.outputs[2].Shape();
  const Extents table = call.Has(kCosines) ? call.inputs[kCosines].Shape() : Extents{0, 0};
  launch.name = "cache_heads";
  for (const size_t cache : {0, 1}) AddLengthen(sources[1], cache, 2, launch);
  Dispatch& dispatch = launch.Add(sources[0], "cache_heads");
  for (size_t input = kCacheEnds; input < op::CacheHeads::kInputCount; ++input)
    dispatch.Input(input);
  for (const size_t cache : {0, 1}) {
    dispatch.Output(cache);
    if (HasHalfCaches(call)) dispatch.Faults().Node();
  }
  const int64_t tokens = shape[0] * shape[1];
  dispatch.Output(2).Faults();
  dispatch.Ints({tokens, shape[1], step.heads, step.key_heads, shape[3], step.length.Value(),
                 table[1], table[0]});
  dispatch.Ints({call.inputs[kCacheEnds].Shape()[0], call.Has(kPositions), step.interleaved, 0});
  dispatch.Cover(tokens * (step.heads + 2 * step.key_heads) * CeilDiv(shape[3], 2));
}

}  // namespace

const Primitive kAppend{AppendSources, PlanAppend};
const Primitive kCacheHeads{CacheHeadsSources, PlanCacheHeads};

}  // namespace tensorrt::gpu
