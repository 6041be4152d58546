#include <algorithm>
#include <array>
#include <cstddef>

#include "base/arithmetic.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/reduction/reduce_of_terms.h"
#include "cpu/reduction/scalar_combiners.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

using op::ReduceKind;

/// Shrinks [outer, extent, inner] to [outer, pieces, inner].
struct Pass : AxisSplit {
  int64_t piece_length;
  int64_t pieces;
};

constexpr int64_t kLongestRun = 4096;  ///< Of neighbouring elements that are combined at a time.
constexpr int64_t kBlockSide = 256;    ///< Otherwise, as many rows and columns are.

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
    const int64_t longest = inner == 1 ? kLongestRun : kBlockSide;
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
  /// Of `count` planes of [extent, inner] that follow each other.
  void Planes(const std::byte* from, int64_t count, int64_t extent, int64_t inner, int64_t divisor,
              std::byte* to) const {
    if (size != 4 || extent >= kTurnedExtent || inner > 1) {
      return combine(from, {{1, 1, extent}, {0, 0, inner}, count, extent * inner}, inner, divisor,
                     to);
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

/// What a pass reads: an array, or terms that it computes block by block.
struct PassInput {
  /// The block's first element, and the distance between its rows.
  [[gnu::noinline]] std::pair<const std::byte*, int64_t> Block(int64_t first, int64_t rows,
                                                               int64_t stride, int64_t columns,
                                                               int worker) const {
    if (terms == nullptr) return {array + first * size, stride};
    std::array<Source, kMostTermInputs> sources;
    for (size_t i = 0; i < sizes.size(); ++i) {
      sources[i] = {operands[i].As<std::byte>() + first * sizes[i], stride, 1};
    }
    std::byte* block = blocks + worker * block_bytes;
    const bool is_dense = stride == columns;
    terms->Evaluate(sources.data(), block, columns, is_dense ? 1 : rows,
                    is_dense ? rows * columns : columns);
    return {block, columns};
  }

  int64_t size;  ///< Of an element.
  const std::byte* array;
  const Formula* terms = nullptr;
  std::span<const Buffer> operands{};
  std::span<const int64_t> sizes{};  ///< Of their elements.
  std::byte* blocks = nullptr;       ///< One for each worker.
  int64_t block_bytes = 0;
};

void RunPass(const Pass& pass, const Combiner& combiner, int64_t divisor, const PassInput& input,
             std::byte* to, ThreadPool& pool) {
  const int64_t size = combiner.size;
  const int64_t plane = pass.extent * pass.inner;
  if (pass.pieces == 1 && plane > 0 && plane <= kLongestRun) {
    const int64_t batch = (input.terms != nullptr ? 1 : 4) * kLongestRun / plane;
    return pool.ParallelRanges(pass.outer, plane + 4, [&](int64_t i, int64_t end, int worker) {
      for (; i < end; i += batch) {
        const int64_t count = std::min(batch, end - i);
        combiner.Planes(input.Block(i * plane, count, plane, plane, worker).first, count,
                        pass.extent, pass.inner, divisor, to + i * pass.inner * size);
      }
    });
  }
  const int64_t width = std::min(pass.inner, kBlockSide);
  const int64_t strips = CeilDiv(pass.inner, width);
  const int64_t cost = std::min(pass.extent, pass.piece_length) * width + 32;
  const int64_t count = pass.outer * pass.pieces * strips;
  pool.ParallelRanges(count, cost, [&](int64_t i, int64_t end, int worker) {
    int64_t line = i / strips;  // Of the output.
    int64_t column = i % strips * width;
    int64_t outer = line / pass.pieces;
    int64_t start = line % pass.pieces * pass.piece_length;
    for (; i < end; ++i) {
      const int64_t rows = std::min(pass.piece_length, pass.extent - start);
      const int64_t columns = std::min(width, pass.inner - column);
      const int64_t first = (outer * pass.extent + start) * pass.inner + column;
      std::byte* target = to + (line * pass.inner + column) * size;
      // An empty input is null. Nothing is read then, but the address must bear an offset.
      std::pair<const std::byte*, int64_t> block{target, 0};
      if (rows > 0) block = input.Block(first, rows, pass.inner, columns, worker);
      combiner.combine(block.first, {{1, 1, rows}, {0, 0, block.second}}, columns, divisor, target);
      if ((column += width) < pass.inner) continue;
      column = 0;
      ++line;
      if ((start += pass.piece_length) < pass.extent) continue;
      start = 0;
      ++outer;
    }
  });
}

}  // namespace

std::unique_ptr<Launch> SpecializeReduce(const Call& call, const Machine& machine) {
  return SpecializeReduceOf(nullptr, {}, call, machine);
}

std::unique_ptr<Launch> SpecializeReduceOf(const Formula* terms, const Extents& sizes,
                                           const Call& call, const Machine& machine) {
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
  const int64_t largest_block = std::max(
      kLongestRun, std::min(passes[0].extent, kBlockSide) * std::min(passes[0].inner, kBlockSide));
  const int64_t block_bytes = terms != nullptr ? RoundUp(largest_block * size, 64) : 0;
  const auto body = [=](const Arguments& arguments, ThreadPool& pool) {
    std::byte* scratch = arguments.scratch.As<std::byte>();
    PassInput input{size,  arguments.inputs[0].As<std::byte>(), terms,      arguments.inputs,
                    sizes, scratch + areas[0] + areas[1],       block_bytes};
    for (size_t i = 0; i + 1 < passes.size(); ++i) {
      std::byte* partial = scratch + (i % 2 == 0 ? 0 : areas[0]);
      RunPass(passes[i], combiner, 1, input, partial, pool);
      input = {size, partial};
    }
    RunPass(passes.back(), combiner, divisor, input, arguments.outputs[0].As<std::byte>(), pool);
  };
  return MakeLaunch("reduce", machine, areas[0] + areas[1] + block_bytes * machine.pool.Threads(),
                    body);
}

}  // namespace tensorrt::cpu
