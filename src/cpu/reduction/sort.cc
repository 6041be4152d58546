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
    const T bound = values[best[size - 1].index * stride];
    for (; size < room; ++i) {
      if (selection.descending) {
        while (i < selection.extent && values[i * stride] <= bound) ++i;
      } else {
        while (i < selection.extent && values[i * stride] >= bound) ++i;
      }
      if (i == selection.extent) break;
      best[size] = {KeyOf(values[i * stride]) ^ flip, i};
      size += best[size].key < worst ? 1 : 0;
    }
    SortByKey(best, size, best + room);
  }
}

constexpr int64_t kMaxStrip = 256;

/// Shorter lines would leave most lanes idle, so they are turned into columns.
constexpr int64_t kTurnedExtent = 32;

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
  const bool turns = is_extreme && selection.inner == 1 && selection.extent < kTurnedExtent;
  const auto transpose = micro.transpose;
  const int64_t lines = turns ? selection.outer : selection.inner;  // Side by side.
  const int64_t line_step = turns ? selection.extent : 1;
  const int64_t strip = std::min<int64_t>(lines, is_extreme ? kMaxStrip : 1);
  const int64_t strips = CeilDiv(lines, strip);
  const int64_t tasks = turns ? strips : selection.outer * strips;
  ScratchPlan scratch;
  const ScratchArea entries = scratch.Add(CheckedMul(selection.Room(), 2 * sizeof(Entry)),
                                          std::min<int64_t>(tasks, machine.pool.Threads()));

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const int64_t inner = selection.inner;
    const auto sort_range = [&](int64_t begin, int64_t end, int worker) {
      Entry* best = entries.In<Entry>(arguments, worker);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t outer = task / strips;
        const int64_t column = task % strips * strip;
        const int64_t width = std::min(strip, lines - column);
        const std::byte* from =
            InputOf(arguments, 0) + (outer * selection.extent * inner + column * line_step) * size;
        const int64_t first = outer * selection.count * inner + column;
        std::byte* values = arguments.outputs[0].As<std::byte>() + first * size;
        int64_t* places = arguments.outputs[1].As<int64_t>() + first;
        int32_t found[kMaxStrip];
        if (extreme != nullptr) {
          alignas(64) float turned[kTurnedExtent * kMaxStrip];
          if (turns) transpose({from, 1, line_step, turned, kMaxStrip, 1, selection.extent, width});
          const float* rows = turns ? turned : reinterpret_cast<const float*>(from);
          const int64_t stride = turns ? kMaxStrip : inner;
          extreme(rows, {{1, 1, selection.extent}, {0, 0, stride}}, width, 1, values);
          locate(rows, selection.extent, stride, width, reinterpret_cast<const float*>(values),
                 found);
        }
        for (int64_t c = 0; c < width; ++c) {
          if (extreme != nullptr && (places[c] = found[c]) >= 0) continue;  // Unless it is NaN.
          const std::byte* line = from + c * line_step * size;
          select(line, selection, best);
          for (int64_t i = 0; i < selection.count; ++i) {
            std::memcpy(values + (i * inner + c) * size, line + best[i].index * inner * size, size);
            places[i * inner + c] = best[i].index;
          }
        }
      }
    };
    pool.ParallelRanges(tasks, strip * (8 * selection.extent + 64 * selection.count), sort_range);
  };
  return MakeLaunch("sort", machine, scratch.Bytes(), body);
}

}  // namespace tensorrt::cpu
