#include <algorithm>

#include "cpu/launches.h"
#include "cpu/matmul/operands.h"
#include "cpu/reduction/ranking.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

Box BoxOf(const float* corners) {
  const auto [top, bottom] = std::minmax(corners[0], corners[2]);
  const auto [left, right] = std::minmax(corners[1], corners[3]);
  return {top, left, bottom, right, (bottom - top) * (right - left)};
}

struct SuppressLimits {
  int64_t count;
  float overlap;
  float score;
};

/// `candidates` has room for twice `count`, and `sides` for a list of each field of a box.
void SuppressRow(const float* boxes, const float* scores, int64_t count,
                 const SuppressLimits& limits, const Microkernels& micro, Entry* candidates,
                 float* sides, int64_t* kept) {
  Entry* end = candidates;
  for (int64_t i = 0; i < count; ++i) {
    if (scores[i] > limits.score) *end++ = {~KeyOf(scores[i]), i};
  }
  SortByKey(candidates, end - candidates, end);
  int64_t kept_count = 0;
  for (const Entry* entry = candidates; entry != end && kept_count < limits.count; ++entry) {
    const Box box = BoxOf(boxes + 4 * entry->index);
    if (micro.overlaps_any(box, sides, count, kept_count, limits.overlap)) continue;
    for (size_t i = 0; i < box.size(); ++i) sides[i * count + kept_count] = box[i];
    kept[kept_count++] = entry->index;
  }
  std::fill(kept + kept_count, kept + count, -1);
}

}  // namespace

std::unique_ptr<Launch> SpecializeSuppress(const Call& call, const Machine& machine) {
  const Extents shape = call.inputs[1].Shape();
  const int64_t classes = shape[1];
  const int64_t count = shape[2];
  const int64_t lines = shape[0] * classes;
  const int64_t workers = std::min<int64_t>(lines, machine.pool.Threads());
  ScratchPlan scratch;
  const ScratchArea entries = scratch.Add(CheckedMul(count, 2 * sizeof(Entry)), workers);
  const ScratchArea sides = scratch.Add(count * sizeof(Box), workers);
  const Microkernels* micro = &MicrokernelsFor(machine.target);

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const std::span<const Buffer> in = arguments.inputs;
    const SuppressLimits limits{*in[2].As<int64_t>(), *in[3].As<float>(), *in[4].As<float>()};
    pool.ParallelRanges(lines, 32 * count, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t line = begin; line < end; ++line) {
        SuppressRow(in[0].As<float>() + line / classes * count * 4,
                    in[1].As<float>() + line * count, count, limits, *micro,
                    entries.In<Entry>(arguments, worker), sides.In<float>(arguments, worker),
                    arguments.outputs[0].As<int64_t>() + line * count);
      }
    });
  };
  return MakeLaunch("suppress", machine, scratch.Bytes(), body);
}

}  // namespace tensorrt::cpu
