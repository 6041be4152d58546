// Sort and Suppress.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

/// Every dtype and direction sorts as these. The index breaks ties, which makes the order stable.
struct Entry {
  uint64_t key;
  int64_t index;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

// An unsigned number that orders as `value` does, with NaN last and both zeros alike.
template <typename T>
uint64_t KeyOf(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(value) + 0.0);
    const auto negative = static_cast<uint64_t>(static_cast<int64_t>(bits) >> 63);
    return std::isnan(value) ? UINT64_MAX : bits ^ (negative | kSign);
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

// Puts the `count` first entries of a line into `best`, in any order.
template <typename T>
void SelectBest(const void* line, const AxisSplit& split, bool descending, int64_t count,
                Entry* best) {
  const T* values = static_cast<const T*>(line);
  const uint64_t flip = descending ? UINT64_MAX : 0;
  for (int64_t i = 0; i < count; ++i) best[i] = {KeyOf(values[i * split.inner]) ^ flip, i};
  if (count == split.extent) return;
  std::make_heap(best, best + count);
  const AxisSplit local = split;  // Which the stores cannot alias.
  T worst = values[best[0].index * local.inner];
  for (int64_t i = count; i < local.extent; ++i) {
    const T value = values[i * local.inner];
    if (descending ? value <= worst : value >= worst) continue;
    const uint64_t key = KeyOf(value) ^ flip;
    if (key >= best[0].key) continue;  // One of the two is NaN.
    if (count > 1) std::pop_heap(best, best + count);
    best[count - 1] = {key, i};
    if (count > 1) std::push_heap(best, best + count);
    worst = values[best[0].index * local.inner];
  }
}

/// Room for some entries for each worker that `lines` lines can occupy, on separate cache lines.
struct EntryScratch {
  EntryScratch(int64_t entries, int64_t lines, const ThreadPool& pool)
      : spacing(RoundUp(entries, 8)),
        bytes(CheckedMul(spacing, std::min<int64_t>(lines, pool.Threads()) * sizeof(Entry))) {}

  Entry* Of(const Arguments& arguments, int worker) const {
    return arguments.scratch.As<Entry>() + worker * spacing;
  }

  int64_t spacing;
  int64_t bytes;
};

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  float Area() const { return (bottom - top) * (right - left); }

  /// Intersection over union.
  float Overlap(const Box& other) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    if (!(height > 0 && width > 0)) return 0;
    return height * width / (Area() + other.Area() - height * width);
  }

  float top, left, bottom, right;
};

struct SuppressLimits {
  int64_t count;
  float overlap;
  float score;
};

void SuppressRow(const float* boxes, const float* scores, int64_t count,
                 const SuppressLimits& limits, Entry* candidates, int64_t* kept) {
  Entry* end = candidates;
  for (int64_t i = 0; i < count; ++i) {
    if (scores[i] > limits.score) *end++ = {~KeyOf(scores[i]), i};
  }
  std::sort(candidates, end);
  int64_t kept_count = 0;
  for (const Entry* entry = candidates; entry != end && kept_count < limits.count; ++entry) {
    const Box box(boxes + 4 * entry->index);
    const auto hides = [&](int64_t i) { return box.Overlap(Box(boxes + 4 * i)) > limits.overlap; };
    if (std::none_of(kept, kept + kept_count, hides)) kept[kept_count++] = entry->index;
  }
  std::fill(kept + kept_count, kept + count, -1);
}

}  // namespace

std::unique_ptr<Launch> SpecializeSort(const Call& call, const Machine& machine) {
  const op::Sort& sort = *call.op.As<op::Sort>();
  const bool descending = sort.descending;
  const int64_t count = sort.count.Value();
  const DType dtype = call.inputs[0].type.dtype;
  const int64_t size = SizeOf(dtype);
  const AxisSplit split = SplitAt(call.inputs[0], sort.axis);
  const int64_t lines = split.outer * split.inner;
  const EntryScratch scratch(count, lines, machine.pool);
  const auto select = VisitArithmetic(dtype, []<typename T>(T) { return &SelectBest<T>; });

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const auto sort_range = [&](int64_t begin, int64_t end, int worker) {
      Entry* best = scratch.Of(arguments, worker);
      for (int64_t line = begin; line < end; ++line) {
        const int64_t outer = line / split.inner;
        const int64_t column = line % split.inner;
        const std::byte* from = arguments.inputs[0].As<std::byte>() +
                                (outer * split.extent * split.inner + column) * size;
        select(from, split, descending, count, best);
        std::sort(best, best + count);
        for (int64_t i = 0; i < count; ++i) {
          const int64_t place = (outer * count + i) * split.inner + column;
          std::memcpy(arguments.outputs[0].As<std::byte>() + place * size,
                      from + best[i].index * split.inner * size, size);
          arguments.outputs[1].As<int64_t>()[place] = best[i].index;
        }
      }
    };
    pool.ParallelRanges(lines, 8 * split.extent + 128 * count, sort_range);
  };
  return MakeLaunch("sort", machine, scratch.bytes, body);
}

std::unique_ptr<Launch> SpecializeSuppress(const Call& call, const Machine& machine) {
  const Extents shape = call.inputs[1].Shape();
  const int64_t classes = shape[1];
  const int64_t count = shape[2];
  const int64_t lines = shape[0] * classes;
  const EntryScratch scratch(count, lines, machine.pool);

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const std::span<const Buffer> in = arguments.inputs;
    const SuppressLimits limits{*in[2].As<int64_t>(), *in[3].As<float>(), *in[4].As<float>()};
    pool.ParallelRanges(lines, 32 * count, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t line = begin; line < end; ++line) {
        SuppressRow(in[0].As<float>() + line / classes * count * 4,
                    in[1].As<float>() + line * count, count, limits, scratch.Of(arguments, worker),
                    arguments.outputs[0].As<int64_t>() + line * count);
      }
    });
  };
  return MakeLaunch("suppress", machine, scratch.bytes, body);
}

}  // namespace tensorrt::cpu
