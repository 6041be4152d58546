#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "cpu/image/images.h"
#include "cpu/launches.h"
#include "cpu/tiles/rows.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

// A table of Resample with its indices clamped, and tap-major if asked. A changed one is in
// scratch.
[[gnu::noinline]] BlendTable StageTable(BlendTable table, int64_t extent, bool tap_major,
                                        std::byte* scratch) {
  auto* offsets = reinterpret_cast<int32_t*>(scratch);
  const int64_t count = table.outputs * table.taps;
  if (!tap_major) {
    uint32_t highest = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) highest = std::max<uint32_t>(highest, table.offsets[i]);
    if (highest < std::min<int64_t>(extent, INT32_MAX)) return table;
  }

  auto* weights = reinterpret_cast<float*>(offsets + count);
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

bool KeepsAll(const BlendTable& table, int64_t extent) {
  if (table.taps != 1 || table.outputs != extent) return false;
  for (int64_t i = 0; i < extent; ++i) {
    if (table.offsets[i] != i || table.weights[i] != 1) return false;
  }
  return true;
}

}  // namespace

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
    // Rows that keep their columns go straight to the output, many at a time. Only a line has the
    // room to spare that the shortest of them would need.
    const bool is_direct =
        !has_bytes && KeepsAll(columns, in.Width()) && (row_taps != 2 || in.RowSize() >= 4);
    pool.ParallelRanges(out.count * out.Height(), cost, [&](int64_t row, int64_t end, int worker) {
      auto* line = reinterpret_cast<float*>(scratch + tables_bytes + worker * line_bytes);
      for (int64_t count = 1; row < end; row += count) {
        const int64_t first = row % out.Height() * row_taps;
        const int64_t image = row / out.Height() * in.Height() * in.RowSize();
        if (is_direct) count = std::min(end - row, out.Height() - row % out.Height());
        BlendTable taps{rows.offsets + first, rows.weights + first, count, row_taps};
        float* to = arguments.outputs[0].As<float>() + row * out.RowSize();
        for (const int32_t tap : in_order) {
          to_floats(inputs[0].As<uint8_t>() + image + taps.offsets[tap] * in.RowSize(),
                    in.RowSize(), 0, 0, line + line_size + tap * in.RowSize());
        }
        if (has_bytes) taps.offsets = in_order.data();
        micro->blend(has_bytes ? line + line_size : inputs[0].As<float>() + image, taps,
                     in.RowSize(), is_direct ? to : line);
        if (is_direct) continue;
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
