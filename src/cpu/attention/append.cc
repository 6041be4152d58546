// Append and CacheHeads.

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "cpu/attention/heads.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/matmul/operands.h"

namespace tensorrt::cpu {
namespace {

/// A cache as lines of rows, which gains `count` rows in each line.
struct Cache {
  Cache(const Call& call, size_t index, int axis, int64_t new_rows)
      : operand(index), count(new_rows) {
    const AxisSplit split = SplitAt(call.outputs[index], axis);
    lines = split.outer;
    length = split.extent;
    old_length = call.inputs[index].Shape()[axis];
    row_bytes = split.inner * SizeOf(call.outputs[index].type.dtype);
    end_count = call.inputs[2].Shape()[0];
  }

  /// Checks the ends, and brings the old rows over unless they are in place.
  void Prepare(const Arguments& arguments, ThreadPool& pool) const {
    for (const int64_t end : std::span(arguments.inputs[2].As<int64_t>(), end_count)) {
      if (end >= count && end <= length) continue;
      Fail(ErrorCode::kInvalidArgument, "{} rows that end at {} are out of range for a cache of {}",
           count, end, length);
    }
    if (arguments.inputs[operand] == arguments.outputs[operand]) return;
    pool.ParallelRanges(lines, length * row_bytes / 4, [&](int64_t begin, int64_t end, int) {
      const int64_t kept = old_length * row_bytes;
      for (int64_t line = begin; line < end; ++line) {
        std::byte* to = arguments.outputs[operand].As<std::byte>() + line * length * row_bytes;
        if (kept > 0)
          std::memcpy(to, arguments.inputs[operand].As<std::byte>() + line * kept, kept);
        std::memset(to + kept, 0, length * row_bytes - kept);
      }
    });
  }

  int64_t FirstNewRow(const Arguments& arguments, int64_t line) const {
    return arguments.inputs[2].As<int64_t>()[line / (lines / end_count)] - count;
  }

  std::byte* NewRow(const Arguments& arguments, int64_t line, int64_t row) const {
    return arguments.outputs[operand].As<std::byte>() +
           (line * length + FirstNewRow(arguments, line) + row) * row_bytes;
  }

  size_t operand;
  int64_t count, lines, length, old_length, row_bytes, end_count;
};

}  // namespace

std::unique_ptr<Launch> SpecializeAppend(const Call& call, const Machine& machine) {
  const int axis = call.op.As<op::Append>()->axis;
  const Cache cache(call, 0, axis, call.inputs[1].Shape()[axis]);
  return MakeLaunch("append", machine, 0, [cache](const Arguments& arguments, ThreadPool& pool) {
    cache.Prepare(arguments, pool);
    const int64_t bytes = cache.count * cache.row_bytes;
    pool.ParallelRanges(bytes > 0 ? cache.lines : 0, bytes / 4,
                        [&](int64_t begin, int64_t end, int) {
                          for (int64_t line = begin; line < end; ++line) {
                            std::memcpy(cache.NewRow(arguments, line, 0),
                                        arguments.inputs[1].As<std::byte>() + line * bytes, bytes);
                          }
                        });
  });
}

std::unique_ptr<Launch> SpecializeCacheHeads(const Call& call, const Machine& machine) {
  using enum op::CacheHeads::Input;
  const op::CacheHeads step = *call.op.As<op::CacheHeads>();
  const Extents shape = call.outputs[2].Shape();
  const int64_t tokens = shape[0] * shape[1], rows = shape[1], depth = shape[3];
  const Extents table = call.Has(kCosines) ? call.inputs[kCosines].Shape() : Extents{INT64_MAX, 0};
  const Cache keys(call, 0, 2, rows), values(call, 1, 2, rows);
  const bool is_half = call.outputs[0].type.dtype == DType::kFloat16;
  const HeadKernels& kernels = HeadKernelsFor(machine.target);
  const auto run = [=, &kernels](const Arguments& arguments, ThreadPool& pool) {
    keys.Prepare(arguments, pool);
    values.Prepare(arguments, pool);
    const int64_t* positions = InputOf<int64_t>(arguments, kPositions);
    const auto position_of = [&](int64_t token) {
      return positions != nullptr
                 ? positions[token]
                 : keys.FirstNewRow(arguments, token / rows * step.key_heads) + token % rows;
    };
    for (int64_t token = 0; token < tokens; ++token) {
      if (position_of(token) >= 0 && position_of(token) < table[0]) continue;
      Fail(ErrorCode::kInvalidArgument, "position {} is out of range for a rotary table of {}",
           position_of(token), table[0]);
    }
    const int64_t width = (step.heads + 2 * step.key_heads) * depth;
    std::atomic<bool> fits = true;
    pool.ParallelRanges(tokens, width, [&](int64_t begin, int64_t end, int worker) {
      for (int64_t token = begin; token < end; ++token) {
        const float* from = InputOf<float>(arguments, kProjections) + token * width;
        const int64_t angles = position_of(token) * table[1];
        const Rotation rotation{Advance(InputOf<float>(arguments, kCosines), angles),
                                Advance(InputOf<float>(arguments, kSines), angles), table[1], depth,
                                step.interleaved};
        for (int64_t head = 0; head < step.heads; ++head, from += depth) {
          kernels.rotate(rotation, from,
                         arguments.outputs[2].As<float>() + (token * step.heads + head) * depth);
        }
        for (int64_t head = 0; head < 2 * step.key_heads; ++head, from += depth) {
          const bool is_key = head < step.key_heads;
          void* to = (is_key ? keys : values)
                         .NewRow(arguments, token / rows * step.key_heads + head % step.key_heads,
                                 token % rows);
          float* floats =
              is_half ? arguments.scratch.As<float>() + worker * depth : static_cast<float*>(to);
          is_key ? kernels.rotate(rotation, from, floats) : void(std::copy_n(from, depth, floats));
          if (is_half && !kernels.floats_to_halves(floats, depth, static_cast<uint16_t*>(to)))
            fits = false;
        }
      }
    });
    if (!fits)
      Fail(ErrorCode::kLimitExceeded,
           "a key or value passes 65504, the most that an fp16 cache holds; set cache_precision to "
           "fp32");
  };
  return MakeLaunch("cache_heads", machine, machine.pool.Threads() * depth * 4, run);
}

}  // namespace tensorrt::cpu
