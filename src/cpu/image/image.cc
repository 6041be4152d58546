// Pool and Resample.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/tiles/rows.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

/// A batch in channels-last order. A plain tensor is one too, with an image for every channel.
struct Images {
  explicit Images(const Operand& operand) {
    const Extents shape = operand.Shape();
    channels = IsChannelsLast(operand) ? shape[1] : 1;
    count = IsChannelsLast(operand) ? shape[0] : shape[0] * shape[1];
    std::copy_backward(shape.begin() + 2, shape.end(), extents.end());
  }

  int64_t Width() const { return extents[2]; }
  int64_t Height() const { return extents[1]; }
  int64_t RowSize() const { return Width() * channels; }

  int64_t count;
  int64_t channels;
  std::array<int64_t, 3> extents{1, 1, 1};  // Depth, height and width.
};

/// What a pooling window covers along one axis.
struct Reach {
  int64_t offset = 0;  // Of the first tap inside the input, in elements.
  int64_t taps = 1;    // Inside the input.
  int64_t divisor = 1;
  int64_t windows = 1;  // Neighbours that differ only in their offsets, by `window_stride`.
  int64_t window_stride = 0;
};

// By output position along a spatial axis, on which the input has this `stride`.
std::vector<Reach> ReachesOf(const Call& call, size_t axis, int64_t stride) {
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

// Copies a table of Resample to the scratch with its indices clamped, and tap-major if asked.
BlendTable StageTable(BlendTable table, int64_t extent, bool tap_major, std::byte* scratch) {
  auto* offsets = reinterpret_cast<int32_t*>(scratch);
  auto* weights = reinterpret_cast<float*>(offsets + table.outputs * table.taps);
  for (int64_t i = 0; i < table.outputs; ++i) {
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const int64_t from = i * table.taps + tap;
      const int64_t to = tap_major ? tap * table.outputs + i : from;
      offsets[to] = static_cast<int32_t>(std::clamp<int64_t>(table.offsets[from], 0, extent - 1));
      weights[to] = table.weights[from];
    }
  }
  return {offsets, weights, table.outputs, table.taps};
}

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

  std::array<std::vector<Reach>, 3> reaches{std::vector<Reach>(1)};
  std::array<int64_t, 3> tap_strides{};
  int64_t image_size = in.channels;
  int64_t cost = out.Width() * (in.channels + 8);
  for (size_t axis = pooling.window.size.size(), slot = 2; axis-- > 0; --slot) {
    reaches[slot] = ReachesOf(call, axis, image_size);
    // A dilation that passes the whole input is never stepped over.
    tap_strides[slot] = std::min(pooling.window.dilations[axis], in.extents[slot]) * image_size;
    image_size *= in.extents[slot];
    cost *= std::min(pooling.window.size[axis], in.extents[slot]);
  }

  reaches[2] = Joined(reaches[2]);

  auto body = [=, reaches = std::move(reaches)](const Arguments& arguments, ThreadPool& pool) {
    const int64_t rows = out.extents[0] * out.Height();
    pool.ParallelRanges(out.count * rows, cost, [&](int64_t begin, int64_t end, int) {
      std::byte* to = arguments.outputs[0].As<std::byte>() + begin * out.RowSize() * size;
      for (int64_t row = begin; row < end; ++row) {
        const Reach z = reaches[0][row % rows / out.Height()];
        const Reach y = reaches[1][row % out.Height()];
        const int64_t start = row / rows * image_size + z.offset + y.offset;
        for (const Reach& x : reaches[2]) {
          const int64_t divisor = z.divisor * y.divisor * x.divisor;
          if (image_size > 0) {
            combine(arguments.inputs[0].As<std::byte>() + (start + x.offset) * size,
                    {{z.taps, y.taps, x.taps}, tap_strides, x.windows, x.window_stride},
                    in.channels, divisor, to);
          } else {
            // An empty input is null. Nothing is read then, but the address must bear an offset.
            combine(to, {{0, 0, 0}, {}, x.windows, 0}, in.channels, divisor, to);
          }
          to += x.windows * in.channels * size;
        }
      }
    });
  };
  return MakeLaunch("pool", machine, 0, std::move(body));
}

// Each output row blends input rows into one, and then blends along it.
std::unique_ptr<Launch> SpecializeResample(const Call& call, const Machine& machine) {
  const Microkernels* micro = &MicrokernelsFor(machine.target);
  const Images in(call.inputs[0]);
  const Images out(call.outputs[0]);
  const int64_t row_taps = call.inputs[1].type.shape[1].Value();
  const int64_t column_taps = call.inputs[3].type.shape[1].Value();
  const int64_t rows_bytes = RoundUp(out.Height() * row_taps * 8, 64);
  const int64_t tables_bytes = rows_bytes + RoundUp(out.Width() * column_taps * 8, 64);
  // Bytes become floats only in the rows that are read.
  const bool has_bytes = call.inputs[0].type.dtype == DType::kUInt8;
  const auto to_floats = RowKernelsFor(machine.target).to_floats;
  const int64_t line_size = RoundUp(in.RowSize() + 16, 32);
  const int64_t line_bytes = (has_bytes ? 1 + row_taps : 1) * line_size * 4;
  std::vector<int32_t> in_order(has_bytes ? row_taps : 0);
  std::iota(in_order.begin(), in_order.end(), 0);
  const int64_t cost = in.RowSize() * row_taps + out.Width() * (in.channels + 2) * column_taps;

  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const std::span<const Buffer> inputs = arguments.inputs;
    std::byte* scratch = arguments.scratch.As<std::byte>();
    const BlendTable rows =
        StageTable({inputs[1].As<int32_t>(), inputs[2].As<float>(), out.Height(), row_taps},
                   in.Height(), false, scratch);
    const BlendTable columns =
        StageTable({inputs[3].As<int32_t>(), inputs[4].As<float>(), out.Width(), column_taps},
                   in.Width(), in.channels == 1, scratch + rows_bytes);
    pool.ParallelRanges(out.count * out.Height(), cost, [&](int64_t row, int64_t end, int worker) {
      auto* line = reinterpret_cast<float*>(scratch + tables_bytes + worker * line_bytes);
      for (; row < end; ++row) {
        const int64_t first = row % out.Height() * row_taps;
        const int64_t image = row / out.Height() * in.Height() * in.RowSize();
        BlendTable taps{rows.offsets + first, rows.weights + first, 1, row_taps};
        for (const int32_t tap : in_order) {
          to_floats(inputs[0].As<uint8_t>() + image + taps.offsets[tap] * in.RowSize(),
                    in.RowSize(), 0, 0, line + line_size + tap * in.RowSize());
        }
        if (has_bytes) taps.offsets = in_order.data();
        micro->blend(has_bytes ? line + line_size : inputs[0].As<float>() + image, taps,
                     in.RowSize(), line);
        float* to = arguments.outputs[0].As<float>() + row * out.RowSize();
        if (in.channels == 1) {
          micro->blend_points(line, columns, to);
        } else {
          micro->blend(line, columns, in.channels, to);
        }
      }
    });
  };
  return MakeLaunch("resample", machine, tables_bytes + line_bytes * machine.pool.Threads(), body);
}

}  // namespace tensorrt::cpu
