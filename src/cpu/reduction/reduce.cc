// Reduce and Scan.

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/vector/microkernels.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

using op::ReduceKind;

template <typename T>
constexpr T IdentityOf(ReduceKind kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == ReduceKind::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kind == ReduceKind::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return kind == ReduceKind::kProduct ? 1 : 0;
}

constexpr int64_t kStrip = 16;

// Combines `count` rows of a strip's columns. The compiler turns those into vectors where it can.
template <typename T, ReduceKind kKind, T (*kJoin)(T, T)>
[[gnu::noinline]] void CombineStrip(const T* from, int64_t count, int64_t stride, T* to) {
  std::array<T, kStrip> totals;
  totals.fill(IdentityOf<T>(kKind));
  for (int64_t i = 0; i < count; ++i, from += stride) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < kStrip; ++c) totals[c] = kJoin(totals[c], from[c]);
  }
  std::copy(totals.begin(), totals.end(), to);
}

// Follows only the last loop of `taps`.
template <typename T, ReduceKind kKind, T (*kJoin)(T, T)>
void CombineScalars(const void* source, const Taps& arguments, int64_t columns, int64_t divisor,
                    void* target) {
  const Taps taps = arguments;
  const int64_t count = taps.counts[2];
  const int64_t stride = taps.strides[2];
  const int64_t rows = stride == 1 && count >= 4 * kStrip ? count / kStrip : 0;
  const auto join = [](T total, const T* from, int64_t length, int64_t step) {
    for (int64_t i = 0; i < length; ++i) total = kJoin(total, from[i * step]);
    return total;
  };
  T* to = static_cast<T*>(target);
  for (int64_t window = 0; window < taps.windows; ++window, to += columns) {
    const T* from = static_cast<const T*>(source) + window * taps.window_stride;
    int64_t c = 0;
    for (; c + kStrip <= columns; c += kStrip) {
      CombineStrip<T, kKind, kJoin>(from + c, count, stride, to + c);
    }
    for (; c < columns; ++c) {
      T total = IdentityOf<T>(kKind);
      if (rows > 0) {  // A long run is folded into a strip first.
        T strip[kStrip];
        CombineStrip<T, kKind, kJoin>(from + c, rows, kStrip, strip);
        total = join(total, strip, kStrip, 1);
      }
      to[c] = join(total, from + c + rows * kStrip, count - rows * kStrip, stride);
    }
  }
  if (kKind == ReduceKind::kSum && (divisor > 1 || (divisor == 0 && std::is_floating_point_v<T>))) {
    using Wide = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T>;
    for (T* mean = static_cast<T*>(target); mean != to; ++mean) {
      *mean = static_cast<T>(*mean / static_cast<Wide>(divisor));
    }
  }
}

CombineFunction ScalarCombiner(ReduceKind kind, DType dtype) {
  using enum ReduceKind;
  return VisitArithmetic(dtype, [&]<typename T>(T) -> CombineFunction {
    if (kind == kProduct) return CombineScalars<T, kProduct, ScalarProduct<T>>;
    if (kind == kMin) return CombineScalars<T, kMin, ScalarMin<T>>;
    if (kind == kMax) return CombineScalars<T, kMax, ScalarMax<T>>;
    return CombineScalars<T, kSum, ScalarSum<T>>;
  });
}

/// Shrinks [outer, extent, inner] to [outer, pieces, inner].
struct Pass : AxisSplit {
  int64_t piece_length;
  int64_t pieces;
};

/// Lines shorter than this would leave most lanes idle, so they are turned into columns.
constexpr int64_t kTurnedExtent = 16;

CombineFunction CombinerOf(ReduceKind kind, DType dtype, const Microkernels& micro) {
  using enum ReduceKind;
  if (dtype != DType::kFloat32 || kind == kProduct) return ScalarCombiner(kind, dtype);
  return kind == kMin ? micro.min : kind == kMax ? micro.max : micro.sum;
}

// Each run of neighbouring axes takes a pass. A long one takes more, over its partial results:
// that bounds the rounding error, and gives threads work that does not depend on their number.
std::vector<Pass> PlanPasses(const Call& call) {
  const std::vector<int>& axes = call.op.As<op::Reduce>()->axes;
  const Extents shape = call.inputs[0].Shape();
  const std::vector<int> order = AxisOrder(call.inputs[0]);
  const auto is_reduced = [&](int axis) {
    return shape[axis] == 1 || std::binary_search(axes.begin(), axes.end(), axis);
  };

  std::vector<Pass> passes;
  int64_t outer = ElementCount(shape);
  int64_t inner = 1;
  for (auto axis = order.rbegin(); outer > 0 && axis != order.rend();) {
    for (; axis != order.rend() && !is_reduced(*axis); ++axis) {
      inner *= shape[*axis];
      outer /= shape[*axis];
    }
    int64_t extent = 1;
    for (; axis != order.rend() && is_reduced(*axis); ++axis) extent *= shape[*axis];
    outer /= extent;
    const int64_t longest = inner == 1 ? 8192 : 256;
    for (; extent > 1; extent = passes.back().pieces) {
      passes.push_back({{outer, extent, inner}, longest, CeilDiv(extent, longest)});
    }
  }
  // With nothing to combine, the output is a copy of the input or filled with the identity.
  if (passes.empty()) {
    passes.push_back({{1, outer > 0 ? 1 : 0, ElementCount(call.outputs[0].Shape())}, 1, 1});
  }
  return passes;
}

struct Combiner {
  /// Of `count` lines that follow each other.
  void Lines(const std::byte* from, int64_t count, int64_t extent, int64_t divisor,
             std::byte* to) const {
    if (size != 4 || extent >= kTurnedExtent) {
      return combine(from, {{1, 1, extent}, {0, 0, 1}, count, extent}, 1, divisor, to);
    }
    constexpr int64_t kColumns = 128;
    alignas(64) std::byte turned[4 * kTurnedExtent * kColumns];
    for (int64_t line = 0; line < count; line += kColumns) {
      const int64_t columns = std::min(kColumns, count - line);
      transpose({from + 4 * line * extent, 1, extent, turned, kColumns, 1, extent, columns});
      combine(turned, {{1, 1, extent}, {0, 0, kColumns}}, columns, divisor, to + 4 * line);
    }
  }

  int64_t size;  ///< Of an element.
  CombineFunction combine;
  CopyFunction transpose;
};

void RunPass(const Pass& pass, const Combiner& combiner, int64_t divisor, const std::byte* from,
             std::byte* to, ThreadPool& pool) {
  const int64_t size = combiner.size;
  const CombineFunction combine = combiner.combine;
  if (pass.inner * pass.pieces == 1 && pass.extent > 0) {
    return pool.ParallelRanges(pass.outer, pass.extent + 4, [&](int64_t begin, int64_t end, int) {
      combiner.Lines(from + begin * pass.extent * size, end - begin, pass.extent, divisor,
                     to + begin * size);
    });
  }
  const int64_t width = std::min<int64_t>(pass.inner, 256);
  const int64_t strips = CeilDiv(pass.inner, width);
  const int64_t cost = std::min(pass.extent, pass.piece_length) * width + 32;
  pool.ParallelRanges(pass.outer * pass.pieces * strips, cost, [&](int64_t i, int64_t end, int) {
    int64_t line = i / strips;  // Of the output.
    int64_t column = i % strips * width;
    int64_t outer = line / pass.pieces;
    int64_t start = line % pass.pieces * pass.piece_length;
    for (; i < end; ++i) {
      const Taps taps{{1, 1, std::min(pass.piece_length, pass.extent - start)}, {0, 0, pass.inner}};
      const int64_t first = (outer * pass.extent + start) * pass.inner + column;
      std::byte* target = to + (line * pass.inner + column) * size;
      // An empty input is null. Nothing is read then, but the address must bear an offset.
      combine(pass.extent > 0 ? from + first * size : target, taps,
              std::min(width, pass.inner - column), divisor, target);
      if ((column += width) < pass.inner) continue;
      column = 0;
      ++line;
      if ((start += pass.piece_length) < pass.extent) continue;
      start = 0;
      ++outer;
    }
  });
}

template <typename T>
void ScanPlane(const void* source, const AxisSplit& split, bool product, void* target) {
  const T* from = static_cast<const T*>(source);
  T* to = static_cast<T*>(target);
  std::copy_n(from, split.inner, to);
  for (int64_t i = split.inner; i < split.extent * split.inner; ++i) {
    const T before = to[i - split.inner];
    to[i] = product ? ScalarProduct(before, from[i]) : ScalarSum(before, from[i]);
  }
}

}  // namespace

std::unique_ptr<Launch> SpecializeReduce(const Call& call, const Machine& machine) {
  const ReduceKind kind = call.op.As<op::Reduce>()->kind;
  const DType dtype = call.inputs[0].type.dtype;
  const int64_t size = SizeOf(dtype);
  const int64_t divisor = kind != ReduceKind::kMean ? 1
                                                    : ElementCount(call.inputs[0].Shape()) /
                                                          ElementCount(call.outputs[0].Shape());
  const std::vector<Pass> passes = PlanPasses(call);
  const Microkernels& micro = MicrokernelsFor(machine.target);
  const Combiner combiner{size, CombinerOf(kind, dtype, micro), micro.transpose};

  // Partial results alternate between two areas of the scratch. Each is smaller than the last.
  std::array<int64_t, 2> areas{};
  for (size_t i = 0; i < areas.size() && i + 1 < passes.size(); ++i) {
    areas[i] = RoundUp(passes[i].outer * passes[i].pieces * passes[i].inner * size, 64);
  }
  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const std::byte* from = arguments.inputs[0].As<std::byte>();
    for (size_t i = 0; i + 1 < passes.size(); ++i) {
      std::byte* partial = arguments.scratch.As<std::byte>() + (i % 2 == 0 ? 0 : areas[0]);
      RunPass(passes[i], combiner, 1, from, partial, pool);
      from = partial;
    }
    RunPass(passes.back(), combiner, divisor, from, arguments.outputs[0].As<std::byte>(), pool);
  };
  return MakeLaunch("reduce", machine, areas[0] + areas[1], body);
}

std::unique_ptr<Launch> SpecializeScan(const Call& call, const Machine& machine) {
  const op::Scan scan = *call.op.As<op::Scan>();
  const DType dtype = call.inputs[0].type.dtype;
  const AxisSplit split = SplitAt(call.inputs[0], scan.axis);
  const int64_t plane_bytes = split.extent * split.inner * SizeOf(dtype);
  const auto scan_plane = VisitArithmetic(dtype, []<typename T>(T) { return &ScanPlane<T>; });
  return MakeLaunch("scan", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(split.outer, 2 * plane_bytes, [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        scan_plane(arguments.inputs[0].As<std::byte>() + i * plane_bytes, split, scan.product,
                   arguments.outputs[0].As<std::byte>() + i * plane_bytes);
      }
    });
  });
}

}  // namespace tensorrt::cpu
