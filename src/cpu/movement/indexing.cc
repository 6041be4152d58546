// Gather and Scatter, and the primitives that make indices.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

/// An int32 or int64 tensor of positions along an axis.
struct Indices {
  /// Throws unless the first `count` are in range.
  void Check(std::string_view primitive, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      if (static_cast<uint64_t>(Raw(i)) + extent < 2 * static_cast<uint64_t>(extent)) continue;
      Fail(ErrorCode::kInvalidArgument, "{}: index {} is out of range for an axis of {} elements",
           primitive, Raw(i), extent);
    }
  }

  int64_t Raw(int64_t i) const {
    return is_wide ? static_cast<const int64_t*>(data)[i] : static_cast<const int32_t*>(data)[i];
  }
  int64_t operator[](int64_t i) const { return Raw(i) + (Raw(i) < 0 ? extent : 0); }

  const void* data;
  bool is_wide;
  int64_t extent;
};

// `kBytes` is `row_bytes`, or 0 for any size. Returns false at an index that is out of range.
template <size_t kBytes, typename Index>
bool GatherRows(const std::byte* from, Indices indices, int64_t begin, int64_t end,
                int64_t row_bytes, std::byte* to) {
  const int64_t bytes = kBytes != 0 ? kBytes : row_bytes;
  const uint64_t extent = indices.extent;
#pragma GCC unroll 4
  for (int64_t i = begin; i < end; ++i) {
    uint64_t row = static_cast<const Index*>(indices.data)[i];
    if (row >= extent && (row += extent) >= extent) [[unlikely]] {
      return false;
    }
    std::memcpy(to + i * bytes, from + row * bytes, bytes);
  }
  return true;
}

template <typename Index>
auto RowGatherer(int64_t row_bytes) {
  return row_bytes == 1   ? GatherRows<1, Index>
         : row_bytes == 4 ? GatherRows<4, Index>
         : row_bytes == 8 ? GatherRows<8, Index>
                          : GatherRows<0, Index>;
}

template <size_t kBytes>
void ScatterRows(const std::byte* from, Indices indices, int64_t count, int64_t row_bytes,
                 std::byte* to) {
  const int64_t bytes = kBytes != 0 ? kBytes : row_bytes;
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + indices[i] * bytes, from + i * bytes, bytes);
}

template <typename T>
void CombineRow(op::ScatterKind kind, const void* updates, int64_t length, void* row) {
  const T* from = static_cast<const T*>(updates);
  T* to = static_cast<T*>(row);
  for (int64_t i = 0; i < length; ++i) {
    to[i] = kind == op::ScatterKind::kAdd   ? ScalarSum(to[i], from[i])
            : kind == op::ScatterKind::kMul ? ScalarProduct(to[i], from[i])
            : kind == op::ScatterKind::kMin ? ScalarMin(to[i], from[i])
                                            : ScalarMax(to[i], from[i]);
  }
}

}  // namespace

std::unique_ptr<Launch> SpecializeGatherFromBands(const Call& call, const Machine& machine,
                                                  int64_t band) {
  const AxisSplit split = SplitAt(call.inputs[0], 0);
  const int64_t count = ElementCount(call.inputs[1].Shape());
  const bool is_wide = call.inputs[1].type.dtype == DType::kInt64;
  return MakeLaunch("gather", machine, 0, [=](const Arguments& arguments, ThreadPool&) {
    const Indices indices{arguments.inputs[1].As<std::byte>(), is_wide, split.extent};
    indices.Check("gather", count);
    auto* to = arguments.outputs[0].As<std::byte>();
    for (int64_t i = 0; i < count; ++i) {
      const std::byte* from = arguments.inputs[0].As<std::byte>() +
                              indices[i] / band * band * split.inner + indices[i] % band * 4;
      for (int64_t at = 0; at < split.inner; at += 4, to += 4) std::memcpy(to, from + at * band, 4);
    }
  });
}

std::unique_ptr<Launch> SpecializeGather(const Call& call, const Machine& machine) {
  const AxisSplit split = SplitAt(call.inputs[0], call.op.As<op::Gather>()->axis);
  const int64_t count = ElementCount(call.inputs[1].Shape());
  const bool is_wide = call.inputs[1].type.dtype == DType::kInt64;
  const int64_t row_bytes = split.inner * SizeOf(call.inputs[0].type.dtype);
  const auto gather = is_wide ? RowGatherer<int64_t>(row_bytes) : RowGatherer<int32_t>(row_bytes);
  return MakeLaunch("gather", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    const Indices indices{arguments.inputs[1].As<std::byte>(), is_wide, split.extent};
    std::atomic<bool> has_failed = false;
    const std::byte* from = arguments.inputs[0].As<std::byte>();
    std::byte* to = arguments.outputs[0].As<std::byte>();
    const auto gather_range = [&](int64_t begin, int64_t end, int) {
      for (int64_t outer = begin / count; outer * count < end; ++outer) {
        const int64_t first = outer * count;
        if (!gather(from + outer * split.extent * row_bytes, indices,
                    std::max(begin, first) - first, std::min(count, end - first), row_bytes,
                    to + first * row_bytes)) {
          has_failed = true;
        }
      }
    };
    pool.ParallelRanges(split.outer * count, row_bytes / 4 + 4, gather_range);
    if (has_failed) indices.Check("gather", count);
  });
}

std::unique_ptr<Launch> SpecializeScatter(const Call& call, const Machine& machine) {
  const op::ScatterKind kind = call.op.As<op::Scatter>()->kind;
  const DType dtype = call.inputs[0].type.dtype;
  const AxisSplit split = SplitAt(call.inputs[0], 0);
  const int64_t count = ElementCount(call.inputs[1].Shape());
  const int64_t row_bytes = split.inner * SizeOf(dtype);
  const auto combine = VisitArithmetic(dtype, []<typename T>(T) { return &CombineRow<T>; });
  const auto replace = row_bytes == 4   ? ScatterRows<4>
                       : row_bytes == 8 ? ScatterRows<8>
                                        : ScatterRows<0>;
  return MakeLaunch("scatter", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    const Indices indices{arguments.inputs[1].As<std::byte>(), true, split.extent};
    indices.Check("scatter", count);
    const std::byte* data = arguments.inputs[0].As<std::byte>();
    std::byte* to = arguments.outputs[0].As<std::byte>();
    pool.ParallelRanges(split.extent, row_bytes / 4, [&](int64_t begin, int64_t end, int) {
      std::memcpy(to + begin * row_bytes, data + begin * row_bytes, (end - begin) * row_bytes);
    });
    const std::byte* updates = arguments.inputs[2].As<std::byte>();
    if (kind == op::ScatterKind::kReplace) return replace(updates, indices, count, row_bytes, to);
    for (int64_t i = 0; i < count; ++i) {
      combine(kind, updates + i * row_bytes, split.inner, to + indices[i] * row_bytes);
    }
  });
}

std::unique_ptr<Launch> SpecializeIota(const Call& call, const Machine& machine) {
  const int64_t count = ElementCount(call.outputs[0].Shape());
  return MakeLaunch("iota", machine, 0, [count](const Arguments& arguments, ThreadPool&) {
    int64_t* to = arguments.outputs[0].As<int64_t>();
    std::iota(to, to + count, int64_t{0});
  });
}

std::unique_ptr<Launch> SpecializeDimValues(const Call& call, const Machine& machine) {
  const Extents values = ToExtents(call.op.As<op::DimValues>()->values);
  return MakeLaunch("dim_values", machine, 0, [values](const Arguments& arguments, ThreadPool&) {
    std::copy(values.begin(), values.end(), arguments.outputs[0].As<int64_t>());
  });
}

}  // namespace tensorrt::cpu
