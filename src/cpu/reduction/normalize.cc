// Softmax and Normalize.

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "cpu/elementwise/formula.h"
#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/matmul/operands.h"
#include "cpu/vector/microkernels.h"

namespace tensorrt::cpu {
namespace {

/// (x - mean) * factor, or without a factor the square of the difference.
Expr Centred(bool has_factor) {
  Expr expr;
  const int32_t x = expr.Input(0, DType::kFloat32);
  const int32_t centred = expr.Apply(ScalarOp::kSub, x, expr.Input(1, DType::kFloat32));
  expr.Apply(ScalarOp::kMul, centred, has_factor ? expr.Input(2, DType::kFloat32) : centred);
  return expr;
}

/// An instance norm between convolutions, whose tensor lies as [images, pixels, channels]. Pieces
/// that fit the cache find their own moments, and so the tensor is read only twice.
class ColumnNorm {
 public:
  ColumnNorm(const Call& call, const Machine& machine, const AxisSplit& split, ScratchPlan& scratch)
      : split_(split),
        epsilon_(call.op.As<op::Normalize>()->epsilon),
        rows_(std::clamp<int64_t>(32768 / split.inner, 16, 256)),
        pieces_(CeilDiv(split.extent, rows_)),
        sum_(MicrokernelsFor(machine.target).sum),
        square_(Centred(false), machine.target),
        scale_(Centred(true), machine.target),
        moments_(scratch.Add(split.outer * pieces_ * 2 * split.inner * sizeof(float))),
        squares_(scratch.Add(rows_ * split.inner * sizeof(float),
                             std::min<int64_t>(machine.pool.Threads(), split.outer * pieces_))) {}

  void operator()(const Arguments& arguments, ThreadPool& pool) const {
    const int64_t channels = split_.inner;
    const float* from = InputOf<float>(arguments, 0);
    float* moments = moments_.In<float>(arguments);
    ForEachPiece(pool, [&](int64_t piece, int64_t first, int64_t rows, int worker) {
      float* means = moments + piece * 2 * channels;
      float* squares = squares_.In<float>(arguments, worker);
      const Taps taps{{1, 1, rows}, {0, 0, channels}};
      sum_(from + first, taps, channels, rows, means);
      const Source inputs[] = {{from + first, channels, 1}, {means, 0, 1}};
      square_.Evaluate(inputs, squares, channels, rows, channels);
      sum_(squares, taps, channels, 1, means + channels);
    });
    for (int64_t image = 0; image < split_.outer; ++image) {
      for (int64_t c = 0; c < channels; ++c)
        JoinPieces(moments + image * pieces_ * 2 * channels + c);
    }
    ForEachPiece(pool, [&](int64_t piece, int64_t first, int64_t rows, int) {
      const float* means = moments + (piece - piece % pieces_) * 2 * channels;
      const Source inputs[] = {
          {from + first, channels, 1}, {means, 0, 1}, {means + channels, 0, 1}};
      scale_.Evaluate(inputs, arguments.outputs[0].As<float>() + first, channels, rows, channels);
    });
  }

 private:
  int64_t RowsOf(int64_t piece) const { return std::min(rows_, split_.extent - piece * rows_); }

  void ForEachPiece(
      ThreadPool& pool,
      FunctionRef<void(int64_t piece, int64_t first, int64_t rows, int)> visit) const {
    const auto run = [&](int64_t piece, int64_t end, int worker) {
      for (; piece < end; ++piece) {
        const int64_t row = piece / pieces_ * split_.extent + piece % pieces_ * rows_;
        visit(piece, row * split_.inner, RowsOf(piece % pieces_), worker);
      }
    };
    pool.ParallelRanges(split_.outer * pieces_, 2 * rows_ * split_.inner, run);
  }

  /// Replaces a channel's first moments by its mean and its factor.
  void JoinPieces(float* moments) const {
    const int64_t stride = 2 * split_.inner;
    const auto count = static_cast<double>(split_.extent);
    double mean = 0;
    double squares = 0;
    for (int64_t i = 0; i < pieces_; ++i)
      mean += moments[i * stride] * static_cast<double>(RowsOf(i));
    mean /= count;
    for (int64_t i = 0; i < pieces_; ++i) {
      const double shift = moments[i * stride] - mean;
      squares +=
          moments[i * stride + split_.inner] + shift * shift * static_cast<double>(RowsOf(i));
    }
    moments[0] = static_cast<float>(mean);
    moments[split_.inner] = static_cast<float>(1 / std::sqrt(squares / count + epsilon_));
  }

  AxisSplit split_;
  float epsilon_;
  int64_t rows_;  ///< Of a piece.
  int64_t pieces_;
  CombineFunction sum_;
  Formula square_;
  Formula scale_;
  ScratchArea moments_;  ///< [images, pieces, mean or sum of squares, channels]
  ScratchArea squares_;
};

/// Rows of so few elements would leave most lanes idle, so they are turned into columns.
constexpr int64_t kMaxTurnedExtent = 8;

void SoftmaxOfShortRows(const Microkernels& micro, const float* from, int64_t rows, int64_t extent,
                        bool log, float* to) {
  constexpr int64_t kRows = 128;
  alignas(64) float turned[2][kMaxTurnedExtent * kRows];
  for (int64_t row = 0; row < rows; row += kRows) {
    const int64_t count = std::min(kRows, rows - row);
    micro.transpose({from + row * extent, 1, extent, turned[0], kRows, 1, extent, count});
    micro.softmax_columns(turned[0], extent, kRows, count, log, turned[1]);
    micro.transpose({turned[1], 1, kRows, to + row * extent, extent, 1, count, extent});
  }
}

}  // namespace

std::unique_ptr<Launch> SpecializeSoftmax(const Call& call, const Machine& machine) {
  const op::Softmax softmax = *call.op.As<op::Softmax>();
  const AxisSplit split = SplitAt(call.inputs[0], softmax.axis);
  const Microkernels* micro = &MicrokernelsFor(machine.target);
  const int64_t width = std::min<int64_t>(split.inner, 64);
  const int64_t strips = CeilDiv(split.inner, width);
  return MakeLaunch("softmax", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    const float* from = arguments.inputs[0].As<float>();
    float* to = arguments.outputs[0].As<float>();
    const auto run_range = [&](int64_t begin, int64_t end, int) {
      if (split.inner == 1 && split.extent <= kMaxTurnedExtent) {
        const int64_t first = begin * split.extent;
        return SoftmaxOfShortRows(*micro, from + first, end - begin, split.extent, softmax.log,
                                  to + first);
      }
      for (int64_t i = begin; i < end; ++i) {
        if (split.inner == 1) {
          const int64_t first = i * split.extent;
          micro->softmax_row(from + first, split.extent, softmax.log, to + first);
        } else {
          const int64_t column = i % strips * width;
          const int64_t first = i / strips * split.extent * split.inner + column;
          micro->softmax_columns(from + first, split.extent, split.inner,
                                 std::min(width, split.inner - column), softmax.log, to + first);
        }
      }
    };
    pool.ParallelRanges(split.outer * strips, 4 * split.extent * width + 64, run_range);
  });
}

std::unique_ptr<Launch> SpecializeNormalize(const Call& call, const Machine& machine) {
  const op::Normalize norm = *call.op.As<op::Normalize>();
  const AxisSplit split = SplitAt(call.inputs[0], call.inputs[0].type.Rank() - 1);
  if (split.inner != 1) {
    ScratchPlan scratch;
    LaunchBody body = ColumnNorm(call, machine, split, scratch);
    return MakeLaunch("normalize", machine, scratch.Bytes(), std::move(body));
  }
  const bool has_scale = call.Has(1);
  const bool has_bias = call.Has(2);
  const auto normalize = MicrokernelsFor(machine.target).normalize;
  return MakeLaunch("normalize", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(split.outer, 2 * split.extent + 64, [&](int64_t begin, int64_t end, int) {
      normalize({.from = arguments.inputs[0].As<float>() + begin * split.extent,
                 .scale = has_scale ? arguments.inputs[1].As<float>() : nullptr,
                 .bias = has_bias ? arguments.inputs[2].As<float>() : nullptr,
                 .to = arguments.outputs[0].As<float>() + begin * split.extent,
                 .rows = end - begin,
                 .columns = split.extent,
                 .epsilon = norm.epsilon,
                 .subtract_mean = norm.subtract_mean});
    });
  });
}

}  // namespace tensorrt::cpu
