#include <algorithm>
#include <cstddef>
#include <cstring>

#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/matmul/operands.h"
#include "cpu/reduction/ranking.h"
#include "cpu/vector/microkernels.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

struct Selection : AxisSplit {
  /// Candidates gather until there are so many, and then the worst are dropped.
  int64_t Room() const { return std::min(extent, 2 * count + 8); }

  int64_t count;
  bool descending;
};

// Puts the first entries of a line into `best`, which has twice the selection's room.
template <typename T>
void SelectBest(const void* line, const Selection selection, Entry* best) {
  const T* values = static_cast<const T*>(line);
  const int64_t stride = selection.inner;
  const int64_t room = selection.Room();
  const uint64_t flip = selection.descending ? UINT64_MAX : 0;
  for (int64_t i = 0; i < room; ++i) best[i] = {KeyOf(values[i * stride]) ^ flip, i};
  SortByKey(best, room, best + room);
  for (int64_t i = room; i < selection.extent;) {
    int64_t size = selection.count;
    const uint64_t worst = best[size - 1].key;
    for (; i < selection.extent && size < room; ++i) {
      best[size] = {KeyOf(values[i * stride]) ^ flip, i};
      size += best[size].key < worst ? 1 : 0;
    }
    SortByKey(best, size, best + room);
  }
}

constexpr int64_t kMaxStrip = 256;

}  // namespace

std::unique_ptr<Launch> SpecializeSort(const Call& call, const Machine& machine) {
  const op::Sort& sort = *call.op.As<op::Sort>();
  const Selection selection{SplitAt(call.inputs[0], sort.axis), sort.count.Value(),
                            sort.descending};
  const DType dtype = call.inputs[0].type.dtype;
  const int64_t size = SizeOf(dtype);
  const auto select = VisitArithmetic(dtype, []<typename T>(T) { return &SelectBest<T>; });

  // An argmax takes a strip of lines at once, with vectors.
  const Microkernels& micro = MicrokernelsFor(machine.target);
  const bool is_extreme =
      selection.count == 1 && dtype == DType::kFloat32 && selection.extent <= INT32_MAX;
  const auto locate = micro.locate;
  const CombineFunction extreme = !is_extreme ? nullptr : sort.descending ? micro.max : micro.min;
  const int64_t strip = std::min<int64_t>(selection.inner, is_extreme ? kMaxStrip : 1);
  const int64_t strips = CeilDiv(selection.inner, strip);
  ScratchPlan scratch;
  const ScratchArea entries =
      scratch.Add(CheckedMul(selection.Room(), 2 * sizeof(Entry)),
                  std::min<int64_t>(selection.outer * strips, machine.pool.Threads()));

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const int64_t inner = selection.inner;
    const auto sort_range = [&](int64_t begin, int64_t end, int worker) {
      Entry* best = entries.In<Entry>(arguments, worker);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t outer = task / strips;
        const int64_t column = task % strips * strip;
        const int64_t width = std::min(strip, inner - column);
        const std::byte* from =
            InputOf(arguments, 0) + (outer * selection.extent * inner + column) * size;
        const int64_t first = outer * selection.count * inner + column;
        std::byte* values = arguments.outputs[0].As<std::byte>() + first * size;
        int64_t* places = arguments.outputs[1].As<int64_t>() + first;
        int32_t found[kMaxStrip];
        if (extreme != nullptr) {
          extreme(from, {{1, 1, selection.extent}, {0, 0, inner}}, width, 1, values);
          locate(reinterpret_cast<const float*>(from), selection.extent, inner, width,
                 reinterpret_cast<const float*>(values), found);
        }
        for (int64_t c = 0; c < width; ++c) {
          if (extreme != nullptr && (places[c] = found[c]) >= 0) continue;  // Unless it is NaN.
          select(from + c * size, selection, best);
          for (int64_t i = 0; i < selection.count; ++i) {
            std::memcpy(values + (i * inner + c) * size, from + (best[i].index * inner + c) * size,
                        size);
            places[i * inner + c] = best[i].index;
          }
        }
      }
    };
    pool.ParallelRanges(selection.outer * strips,
                        strip * (8 * selection.extent + 64 * selection.count), sort_range);
  };
  return MakeLaunch("sort", machine, scratch.Bytes(), body);
}

}  // namespace tensorrt::cpu
