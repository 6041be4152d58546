#include "gpu/movement/concat.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "gpu/layouts/geometry.h"
#include "gpu/layouts/image_view.h"
#include "gpu/layouts/slots.h"
#include "gpu/primitive.h"

namespace tensorrt::gpu {
namespace {

// With the output and the faults, as many buffers as any device binds.
constexpr size_t kMaxSlots = 6;

// The inputs that one launch copies. It has 2, 4 or 6 slots for them, to keep programs few.
struct Batch {
  Batch(const Call& call, size_t number)
      : first(number * kMaxSlots),
        count(std::min(kMaxSlots, call.inputs.size() - first)),
        slots(std::min(call.inputs.size() + call.inputs.size() % 2, kMaxSlots)) {}

  // A spare slot repeats the last input, and copies none of it.
  size_t InputIn(size_t slot) const { return first + std::min(slot, count - 1); }

  size_t first;
  size_t count;
  size_t slots;
};

Sources ConcatSources(const Call& call) {
  Sources sources;
  while (sources.size() * kMaxSlots < call.inputs.size()) {
    const Batch batch(call, sources.size());
    Program& source = sources.emplace_back(UsesPixels(call) ? "concat_pixels" : "concat");
    source.Define(Program::kInputCount, static_cast<int64_t>(batch.slots));
    for (size_t slot = 0; slot < batch.slots; ++slot) {
      DeclareMoved(source, InputName(slot), call, call.inputs[batch.InputIn(slot)]);
    }
    DeclareMoved(source, "dst", call, call.outputs[0]);
  }
  return sources;
}

void PlanPlain(const Call& call, int axis, const Sources& sources, DispatchList& launch) {
  const Lines lines(call.outputs[0].Shape(), axis);
  int64_t column = 0;
  for (size_t number = 0; number < sources.size(); ++number) {
    const Batch batch(call, number);
    Dispatch& concat = launch.Add(sources[number], "concat");
    int64_t quads = 0;
    for (size_t slot = 0; slot < batch.slots; ++slot) {
      const size_t input = batch.InputIn(slot);
      const int64_t length = slot < batch.count ? call.inputs[input].type.shape[axis].Value() : 0;
      concat.Input(input).Ints({quads, length * lines.inner, column, 0});
      quads += CeilDiv(length * lines.inner, 4);
      column += length * lines.inner;
    }
    concat.Output(0).Int(lines.outer).Int(lines.length * lines.inner).Int(quads);
    concat.Cover(lines.outer * quads);
  }
}

void PlanPixels(const Call& call, int axis, const Sources& sources, DispatchList& launch) {
  constexpr int kChannel = 2;
  const int along = axis < 2 ? 3 - axis : call.outputs[0].type.Rank() - 1 - axis;
  Extents origin(4, 0);
  for (size_t number = 0; number < sources.size(); ++number) {
    const Batch batch(call, number);
    Dispatch& concat = launch.Add(sources[number], "concat_pixels");
    Extents corner = origin;
    for (size_t slot = 0; slot < batch.slots; ++slot) {
      const ImageShape shape(call.inputs[batch.InputIn(slot)]);
      Extents size = {shape.width, shape.height, shape.channels, shape.batch};
      if (slot >= batch.count) size.assign(4, 0);
      concat.InputImage(batch.InputIn(slot)).Ints(origin).Ints(size);
      origin[along] += size[along];
    }
    // The last launch also covers the padding channels.
    PixelGrid grid(call);
    const int64_t unit = along == kChannel ? 4 : 1;
    if (number + 1 < sources.size()) grid.extents[along] = origin[along] / unit;
    corner[along] /= unit;
    grid.extents[along] -= corner[along];
    grid.AddTo(concat.OutputImage(0)).Ints(corner).Cover(grid.Count());
  }
}

void PlanConcat(const Call& call, const Sources& sources, DispatchList& launch) {
  (UsesPixels(call) ? PlanPixels : PlanPlain)(call, call.op.As<op::Concat>()->axis, sources,
                                              launch);
}

}  // namespace

bool CanConcatPixels(const Call& call) {
  const int axis = call.op.As<op::Concat>()->axis;
  const int rank = call.outputs[0].type.Rank();
  if (axis != 1) return rank == 4;

  // Two launches cannot share a pixel.
  Dim channels = 0;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (i % kMaxSlots == 0 && (!channels.IsStatic() || channels.Value() % 4 != 0)) return false;
    channels = channels + call.inputs[i].type.shape[1];
  }
  return rank >= 4;
}

const Primitive kConcat{ConcatSources, PlanConcat};

}  // namespace tensorrt::gpu
