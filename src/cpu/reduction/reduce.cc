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

// Follows only the last loop of `taps`.
template <typename T, ReduceKind kKind, T (*kJoin)(T, T)>
void CombineScalars(const void* source, const Taps& taps, int64_t columns, int64_t divisor,
                    void* target) {
  using Wide = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T>;
  const int64_t count = taps.counts[2];
  const int64_t stride = taps.strides[2];
  T* to = static_cast<T*>(target);
  for (int64_t window = 0; window < taps.windows; ++window) {
    const T* from = static_cast<const T*>(source) + window * taps.window_stride;
    for (int64_t column = 0; column < columns; ++column, ++from) {
      // Four chains hide the latency of the operation.
      T a = IdentityOf<T>(kKind), b = a, c = a, d = a;
      int64_t i = 0;
      for (; i + 4 <= count; i += 4) {
        a = kJoin(a, from[i * stride]);
        b = kJoin(b, from[(i + 1) * stride]);
        c = kJoin(c, from[(i + 2) * stride]);
        d = kJoin(d, from[(i + 3) * stride]);
      }
      if (i > 0) a = kJoin(kJoin(a, b), kJoin(c, d));
      for (; i < count; ++i) a = kJoin(a, from[i * stride]);
      if (divisor > 1 || (divisor == 0 && std::is_floating_point_v<T>)) {
        a = static_cast<T>(a / static_cast<Wide>(divisor));
      }
      *to++ = a;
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
  CombineFunction combine = nullptr;
};

CombineFunction CombinerOf(const Pass& pass, ReduceKind kind, DType dtype, Target target) {
  using enum ReduceKind;
  const bool is_short = pass.inner == 1 && pass.extent < 16;
  if (dtype != DType::kFloat32 || kind == kProduct || is_short) return ScalarCombiner(kind, dtype);
  const Microkernels& micro = MicrokernelsFor(target);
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

void RunPass(const Pass& pass, int64_t size, int64_t divisor, const std::byte* from, std::byte* to,
             ThreadPool& pool) {
  const CombineFunction combine = pass.combine;
  if (pass.inner * pass.pieces == 1 && pass.extent > 0) {  // Short lines go as windows of one call.
    return pool.ParallelRanges(pass.outer, pass.extent + 4, [&](int64_t begin, int64_t end, int) {
      combine(from + begin * pass.extent * size,
              {{1, 1, pass.extent}, {0, 0, 1}, end - begin, pass.extent}, 1, divisor,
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
  std::vector<Pass> passes = PlanPasses(call);
  for (Pass& pass : passes) pass.combine = CombinerOf(pass, kind, dtype, machine.target);

  // Partial results alternate between two areas of the scratch. Each is smaller than the last.
  std::array<int64_t, 2> areas{};
  for (size_t i = 0; i < areas.size() && i + 1 < passes.size(); ++i) {
    areas[i] = RoundUp(passes[i].outer * passes[i].pieces * passes[i].inner * size, 64);
  }
  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    const std::byte* from = arguments.inputs[0].As<std::byte>();
    for (size_t i = 0; i + 1 < passes.size(); ++i) {
      std::byte* partial = arguments.scratch.As<std::byte>() + (i % 2 == 0 ? 0 : areas[0]);
      RunPass(passes[i], size, 1, from, partial, pool);
      from = partial;
    }
    RunPass(passes.back(), size, divisor, from, arguments.outputs[0].As<std::byte>(), pool);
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
