#include <cstring>

#include "base/error.h"
#include "cpu/launches.h"
#include "cpu/loops.h"

namespace tensorrt::cpu {

std::unique_ptr<Launch> SpecializeAppend(const Call& call, const Machine& machine) {
  const int axis = call.op.As<op::Append>()->axis;
  const AxisSplit split = SplitAt(call.outputs[0], axis);
  const int64_t old_length = call.inputs[0].Shape()[axis];
  const int64_t count = call.inputs[1].Shape()[axis];
  const int64_t lines_per_end = split.outer / call.inputs[2].Shape()[0];
  const int64_t row_bytes = split.inner * SizeOf(call.outputs[0].type.dtype);
  return MakeLaunch("append", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    const int64_t* ends = arguments.inputs[2].As<int64_t>();
    for (int64_t i = 0; i < split.outer / lines_per_end; ++i) {
      if (ends[i] >= count && ends[i] <= split.extent) continue;
      Fail(ErrorCode::kInvalidArgument, "{} rows that end at {} are out of range for a cache of {}",
           count, ends[i], split.extent);
    }
    const bool is_in_place = arguments.inputs[0] == arguments.outputs[0];
    const auto write = [&](int64_t begin, int64_t end, int) {
      for (int64_t line = begin; line < end; ++line) {
        std::byte* to = arguments.outputs[0].As<std::byte>() + line * split.extent * row_bytes;
        const auto copy = [&](size_t input, int64_t rows, int64_t first) {
          if (rows == 0) return;
          std::memcpy(to + first * row_bytes,
                      arguments.inputs[input].As<std::byte>() + line * rows * row_bytes,
                      rows * row_bytes);
        };
        if (!is_in_place) {
          copy(0, old_length, 0);
          std::memset(to + old_length * row_bytes, 0, (split.extent - old_length) * row_bytes);
        }
        copy(1, count, ends[line / lines_per_end] - count);
      }
    };
    pool.ParallelRanges(split.outer, (is_in_place ? count : split.extent) * row_bytes / 4, write);
  });
}

}  // namespace tensorrt::cpu
