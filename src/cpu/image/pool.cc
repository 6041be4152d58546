#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/image/images.h"
#include "cpu/launches.h"
#include "cpu/movement/spaced_copy.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

/// What a pooling window covers along one axis.
struct Reach {
  int64_t offset = 0;  // Of the first tap inside the input, in elements.
  int64_t taps = 1;    // Inside the input.
  int64_t divisor = 1;
  int64_t windows = 1;  // Neighbours that differ only in their offsets, by `window_stride`.
  int64_t window_stride = 0;
};

// By output position along a spatial axis, on which the input has this `stride`.
[[gnu::cold]] std::vector<Reach> ReachesOf(const Call& call, size_t axis, int64_t stride) {
  const op::Pool& pool = *call.op.As<op::Pool>();
  const op::Window& window = pool.window;
  const int64_t extent = call.inputs[0].type.shape[axis + 2].Value();
  std::vector<Reach> reaches(call.outputs[0].type.shape[axis + 2].Value());
  for (int64_t i = 0; i < std::ssize(reaches); ++i) {
    const int64_t start = i * window.strides[axis] - window.pad_before[axis].Value();
    const auto taps_before = [&](int64_t position) {
      return std::min(window.size[axis],
                      CeilDiv(std::max<int64_t>(position - start, 0), window.dilations[axis]));
    };
    Reach& reach = reaches[i];
    reach.taps = taps_before(extent) - taps_before(0);
    if (reach.taps > 0) reach.offset = (start + taps_before(0) * window.dilations[axis]) * stride;
    if (pool.kind == op::PoolKind::kAverage) reach.divisor = reach.taps;
    if (pool.kind == op::PoolKind::kAverageWithPadding) {
      reach.divisor = taps_before(extent + window.pad_after[axis].Value());
    }
  }
  return reaches;
}

// Joins neighbouring windows, which leaves all that lie inside the input as one entry.
std::vector<Reach> Joined(const std::vector<Reach>& reaches) {
  std::vector<Reach> joined;
  for (const Reach& next : reaches) {
    Reach* run = joined.empty() ? nullptr : &joined.back();
    if (run != nullptr && run->taps == next.taps && run->divisor == next.divisor) {
      if (run->windows == 1) run->window_stride = next.offset - run->offset;
      if (next.offset == run->offset + run->windows * run->window_stride) {
        ++run->windows;
        continue;
      }
    }
    joined.push_back(next);
  }
  return joined;
}

/// Pools a run of windows. Where channels are few, it fills its vectors with neighbouring windows.
struct RunPooler {
  void operator()(const std::byte* from, Taps& taps, int64_t divisor, std::byte* to) const {
    const int64_t windows = taps.windows;
    const bool skips = channels == 1 && taps.window_stride == 2;
    if (!skips && taps.window_stride != channels) return combine(from, taps, channels, divisor, to);
    taps.windows = 1;
    if (!skips) return combine(from, taps, windows * channels, divisor, to);
    constexpr int64_t kBatch = 256;
    alignas(64) std::byte every[2 * kBatch * sizeof(float)];
    for (int64_t first = 0; first < windows; first += kBatch) {
      const int64_t count = std::min(kBatch, windows - first);
      combine(from + 2 * first * size, taps, 2 * count - 1, divisor, every);
      every_other({every, 0, 2, to + first * size, 0, 1, 1, count});
    }
  }

  CombineFunction combine;
  CopyFunction every_other;
  int64_t channels;
  int64_t size;  ///< Of an element.
};

}  // namespace

std::unique_ptr<Launch> SpecializePool(const Call& call, const Machine& machine) {
  const op::Pool& pooling = *call.op.As<op::Pool>();
  const Microkernels& micro = MicrokernelsFor(machine.target);
  const DType dtype = call.inputs[0].type.dtype;
  const int64_t size = SizeOf(dtype);
  const CombineFunction combine = pooling.kind != op::PoolKind::kMax ? micro.sum
                                  : dtype == DType::kFloat32         ? micro.max
                                  : dtype == DType::kUInt8           ? micro.max_of_uint8
                                                                     : micro.max_of_int8;
  const Images in(call.inputs[0]);
  const Images out(call.outputs[0]);

  const RunPooler pool_run{combine, SpacedCopier(size, 2), in.channels, size};

  std::array<std::vector<Reach>, 3> reaches{std::vector<Reach>(1)};
  std::array<int64_t, 3> tap_strides{};
  int64_t image_size = in.channels;
  int64_t cost = out.Width() * (in.channels == 1 ? 2 : in.channels + 8);
  for (size_t axis = pooling.window.size.size(), slot = 2; axis-- > 0; --slot) {
    reaches[slot] = ReachesOf(call, axis, image_size);
    // A dilation that passes the whole input is never stepped over.
    tap_strides[slot] = std::min(pooling.window.dilations[axis], in.extents[slot]) * image_size;
    image_size *= in.extents[slot];
    cost *= std::min(pooling.window.size[axis], in.extents[slot]);
  }

  reaches[2] = Joined(reaches[2]);

  // Where windows overlap much, their rows are first combined into one line.
  const int64_t across = pooling.window.size.back();
  const int64_t stride = in.channels == 1 ? 1 : pooling.window.strides.back();
  const bool is_separated = image_size > 0 && pooling.window.size.size() > 1 &&
                            pooling.window.size.end()[-2] > 2 && across > 2 * stride;
  const int64_t line_bytes = is_separated ? RoundUp(in.RowSize() * size, 64) : 0;

  auto body = [=, reaches = std::move(reaches)](const Arguments& arguments, ThreadPool& pool) {
    const int64_t rows = out.extents[0] * out.Height();
    pool.ParallelRanges(out.count * rows, cost, [&](int64_t begin, int64_t end, int worker) {
      std::byte* to = arguments.outputs[0].As<std::byte>() + begin * out.RowSize() * size;
      int64_t image = begin / rows;
      int64_t level = begin % rows / out.Height();
      for (int64_t row = begin, down = begin % out.Height(); row < end; ++row, ++down) {
        if (down == out.Height()) down = 0, ++level;
        if (level == out.extents[0]) level = 0, ++image;
        const Reach z = reaches[0][level];
        const Reach y = reaches[1][down];
        // An empty input is null. Nothing is read then, but the address must bear an offset.
        const std::byte* from = image_size == 0
                                    ? to
                                    : arguments.inputs[0].As<std::byte>() +
                                          (image * image_size + z.offset + y.offset) * size;
        Taps taps{{z.taps, y.taps, 1}, tap_strides};
        if (is_separated) {
          std::byte* line = arguments.scratch.As<std::byte>() + worker * line_bytes;
          combine(from, taps, in.RowSize(), 1, line);
          from = line;
          taps.counts = {1, 1, 1};
        }
        for (const Reach& x : reaches[2]) {
          taps.counts[2] = x.taps;
          taps.windows = x.windows;
          taps.window_stride = x.window_stride;
          pool_run(from + x.offset * size, taps, z.divisor * y.divisor * x.divisor, to);
          to += x.windows * in.channels * size;
        }
      }
    });
  };
  return MakeLaunch("pool", machine, line_bytes * machine.pool.Threads(), std::move(body));
}

}  // namespace tensorrt::cpu
