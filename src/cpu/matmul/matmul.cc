#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "cpu/attention/heads.h"
#include "cpu/matmul/algorithms.h"
#include "cpu/matmul/gemm.h"
#include "cpu/tiles/wide_strip.h"

namespace tensorrt::cpu {
namespace {

/// From so many rows on, weights that come with each run are worth packing as a whole.
constexpr int64_t kRowsToPackWhole = 512;

/// But not beyond so many: the copy would double the memory of a tied table.
constexpr int64_t kMostWeightsToPackWhole = 4 << 20;

/// For a few rows, so many steps of a narrow panel are widened at once, and stay in the first
/// cache.
constexpr int64_t kWidenedSteps = 64;
constexpr int64_t kMostWidenedSteps = 512;

/// An operand as a stack of matrices, after any transposition.
struct MatrixStack {
  MatrixStack(const Operand& operand, bool transposed) : batch_shape(operand.Shape()) {
    const int64_t last = batch_shape.back();
    rows = {batch_shape[batch_shape.size() - 2], last};
    columns = {last, 1};
    if (transposed) std::swap(rows, columns);
    batch_shape.resize(batch_shape.size() - 2);
    matrices = {ElementCount(batch_shape), CheckedMul(rows.extent, columns.extent)};
  }

  Extents batch_shape;
  StoredAxis matrices;
  StoredAxis rows;
  StoredAxis columns;
};

MatrixStack WeightsOf(const Call& call) {
  return {call.inputs[op::kWeights], call.op.As<op::MatMul>()->transpose_weights};
}

PanelLayout LayoutOf(const Call& call, Target target) {
  const MatrixStack weights = WeightsOf(call);
  return {{call.inputs[op::kWeights].type.dtype,
           weights.matrices,
           {},
           weights.rows,
           weights.columns,
           {},
           /*allows_dots=*/!call.op.As<op::MatMul>()->transpose_data},
          PanelKernelFor(call, target),
          target};
}

/// As [panels, steps, columns], with zeros after the last column.
void PackNarrow(const Call& call, int64_t width, WeightPacker& packer) {
  const MatrixStack weights = WeightsOf(call);
  const Packing packing{fmt::format("narrow panels {}", weights.rows.stride),
                        {CeilDiv(weights.columns.extent, width), weights.rows.extent, width},
                        DType::kUInt16};
  packer.Pack(op::kWeights, packing, [&](void* packed) {
    const auto* from = ConstantOf<uint16_t>(call, op::kWeights);
    auto* to = static_cast<uint16_t*>(packed);
    for (int64_t first = 0; first < weights.columns.extent; first += width) {
      const int64_t count = std::min(width, weights.columns.extent - first);
      for (int64_t step = 0; step < weights.rows.extent; ++step, to += width) {
        const uint16_t* row = from + step * weights.rows.stride + first * weights.columns.stride;
        if (weights.columns.stride == 1) std::copy_n(row, count, to);
        for (int64_t c = 0; c < count && weights.columns.stride != 1; ++c)
          to[c] = row[c * weights.columns.stride];
        std::fill(to + count, to + width, 0);
      }
    }
  });
}

/// The products of a MatMul. Batches that share their weights count as one tall matrix.
class MatrixPairs {
 public:
  [[gnu::cold]] explicit MatrixPairs(const Call& call)
      : data(call.inputs[op::kData], call.op.As<op::MatMul>()->transpose_data),
        weights(WeightsOf(call)) {
    if (weights.matrices.extent == 1 && (data.matrices.extent == 1 || data.columns.stride == 1)) {
      if (data.matrices.extent > 1)
        data.rows = {data.rows.extent * data.matrices.extent, data.columns.extent};
      data.matrices.extent = 1;
      return;
    }
    Extents shape = call.outputs[0].Shape();
    shape.resize(shape.size() - 2);
    batches = ElementCount(shape);
    view_ = MakeBroadcastView(shape, std::array{data.batch_shape, weights.batch_shape});
  }

  /// Which matrix of the data or the weights a batch uses.
  int64_t MatrixOf(op::ProductInput input, int64_t batch) const {
    int64_t matrix = 0;
    for (size_t axis = view_.shape.size(); axis-- > 0; batch /= view_.shape[axis]) {
      matrix += batch % view_.shape[axis] * view_.strides[input][axis];
    }
    return matrix;
  }

  MatrixStack data;
  MatrixStack weights;
  int64_t batches = 1;

 private:
  BroadcastView view_;
};

class MatMulLaunch final : public ProductLaunch {
 public:
  [[gnu::cold]] MatMulLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        kernel_(PanelKernelFor(call, plan.target)),
        pairs_(call),
        shape_{.batches = pairs_.batches,
               .rows = pairs_.data.rows.extent,
               .columns = pairs_.weights.columns.extent,
               .depth = CeilDiv(pairs_.data.columns.extent, kernel_.values_per_word),
               .makes_panels = op::HasNarrowWeights(call) ||
                               (!plan.packed && !kernel_.is_integer &&
                                (pairs_.batches > 1 || pairs_.data.rows.extent < kRowsToPackWhole ||
                                 pairs_.weights.matrices.stride > kMostWeightsToPackWhole)),
               .max_steps = MostSteps(call),
               .spare_panels = op::HasNarrowWeights(call) && !plan.packed ? 1 : 0},
        weight_dtype_(call.inputs[op::kWeights].type.dtype),
        gemm_(shape_, plan, call, pool, scratch_) {
    if (!shape_.makes_panels) {
      weights_.emplace(LayoutOf(call, plan.target), op::kWeights, plan.packed, scratch_);
    }

    const StoredAxis values = pairs_.data.columns;
    if (kernel_.is_integer &&
        (values.stride != 1 || !gemm_.Words().CanReadInPlace(values.extent))) {
      staged_ = scratch_.Add(CheckedMul(pairs_.data.matrices.extent * shape_.rows, RowBytes()));
    }
  }

  std::string Name() const override {
    return NameWithTarget(fmt::format("{}.{}", shape_.rows == 1 ? "gemv" : "gemm", kernel_.name));
  }

  void Run(const Arguments& arguments) override {
    if (staged_) Stage(arguments);
    const MatrixStack& data = pairs_.data;
    const auto locate = [&](int64_t batch, int64_t first, int64_t count, const std::byte**) {
      const int64_t matrix = pairs_.MatrixOf(op::kData, batch);
      DataRows rows{.count = count};
      if (kernel_.is_integer) {
        rows.stride = RowBytes();
        rows.first = Advance(staged_ ? staged_->In(arguments) : InputOf(arguments, op::kData),
                             (matrix * shape_.rows + first) * rows.stride);
      } else {
        rows.stride = data.rows.stride * kWordBytes;
        rows.word_stride = data.columns.stride * kWordBytes;
        rows.first = Advance(InputOf(arguments, op::kData),
                             matrix * data.matrices.stride * kWordBytes + first * rows.stride);
      }
      return RowBlock{rows, batch * shape_.rows + first, pairs_.MatrixOf(op::kWeights, batch)};
    };
    if (weights_) return gemm_.Run(arguments, locate, *weights_);

    const MatrixStack& weights = pairs_.weights;
    const auto multiply = [&](PanelProduct& product, const PanelPosition& at, const PanelPosition&,
                              float* buffer) {
      if (SizeOf(weight_dtype_) == 2) return MultiplyNarrow(product, at, arguments, buffer);
      const int64_t first = at.matrix * weights.matrices.stride + at.step * weights.rows.stride +
                            at.column * weights.columns.stride;
      MultiplyUnpacked(product, Advance(InputOf<float>(arguments, op::kWeights), first),
                       weights.rows.stride, weights.columns.stride, buffer, plan_.target);
    };
    gemm_.Run(arguments, locate, multiply);
  }

 private:
  int64_t RowBytes() const { return shape_.depth * kWordBytes; }

  int64_t MostSteps(const Call& call) const {
    const int64_t rows = pairs_.data.rows.extent;
    if (op::HasNarrowWeights(call))
      return plan_.packed && rows <= kernel_.tile_rows ? kWidenedSteps : kMostWidenedSteps;
    // Dot products read a table as it lies, and slices would break that stream.
    const bool reads_table = call.inputs[op::kWeights].is_also_table && !plan_.packed && rows <= 2;
    return reads_table ? std::min<int64_t>(RoundUp(pairs_.data.columns.extent, kMaxLanes), 8192)
                       : 0;
  }

  /// `buffer` has room for two panels.
  void MultiplyNarrow(PanelProduct& product, const PanelPosition& at, const Arguments& arguments,
                      float* buffer) const {
    const auto widen = HeadKernelsFor(plan_.target).widen;
    const uint16_t* stored = InputOf<uint16_t>(arguments, op::kWeights);
    const MatrixStack& weights = pairs_.weights;
    const int64_t steps = product.data.depth;
    if (plan_.packed) {
      widen(stored + at.column * shape_.depth + at.step * kernel_.columns, weight_dtype_,
            steps * kernel_.columns, buffer);
      product.weights = reinterpret_cast<const std::byte*>(buffer);
      product.weight_stride = kernel_.columns * kWordBytes;
      return kernel_.multiply(product);
    }
    stored += at.step * weights.rows.stride + at.column * weights.columns.stride;
    const bool by_column = weights.rows.stride == 1;
    const int64_t run = by_column ? steps : product.columns;
    for (int64_t i = 0; i < (by_column ? product.columns : steps); ++i) {
      widen(stored + i * (by_column ? weights.columns : weights.rows).stride, weight_dtype_, run,
            buffer + i * run);
    }
    MultiplyUnpacked(product, buffer, by_column ? 1 : run, by_column ? run : 1,
                     buffer + steps * product.columns, plan_.target);
  }

  void Stage(const Arguments& arguments) const {
    const MatrixStack& data = pairs_.data;
    const auto stage = [&](int64_t row, int64_t end, int) {
      while (row < end) {
        const int64_t within = row % shape_.rows;
        const int64_t count = std::min(end - row, shape_.rows - within);
        gemm_.Words().Copy(row / shape_.rows * data.matrices.stride + within * data.rows.stride,
                           {count, data.rows.stride}, data.columns,
                           staged_->In(arguments) + row * RowBytes(), arguments);
        row += count;
      }
    };
    pool_.ParallelRanges(data.matrices.extent * shape_.rows, shape_.depth, stage);
  }

  const PanelKernel& kernel_;
  MatrixPairs pairs_;
  GemmShape shape_;
  DType weight_dtype_;
  Gemm gemm_;
  std::optional<PanelInput> weights_;
  std::optional<ScratchArea> staged_;
};

/// A task copies one strip of the weights, and multiplies all rows by it.
class WideMatMulLaunch final : public ProductLaunch {
 public:
  WideMatMulLaunch(const ProductPlan& plan, const Call& call, ThreadPool& pool)
      : ProductLaunch(plan, pool),
        dtype_(call.outputs[0].type.dtype),
        size_(SizeOf(dtype_)),
        pairs_(call),
        strip_(scratch_.Add(CheckedMul(pairs_.weights.rows.extent, kStripBytes), pool.Threads())) {}

  std::string Name() const override {
    return NameWithTarget(fmt::format("gemm.{}", NameOf(dtype_)));
  }

  void Run(const Arguments& arguments) override {
    const int64_t strips = CeilDiv(pairs_.weights.columns.extent, kStripBytes / size_);
    const auto run = [&](int64_t begin, int64_t end, int worker) {
      for (int64_t task = begin; task < end; ++task) {
        MultiplyStrip(arguments, task / strips, task % strips * (kStripBytes / size_), worker);
      }
    };
    pool_.ParallelRanges(pairs_.batches * strips,
                         4 * (pairs_.data.rows.extent + 1) * (pairs_.weights.rows.extent + 1), run);
  }

 private:
  void MultiplyStrip(const Arguments& arguments, int64_t batch, int64_t column, int worker) const {
    const MatrixStack& data = pairs_.data;
    const MatrixStack& weights = pairs_.weights;
    const int64_t columns = std::min(kStripBytes / size_, weights.columns.extent - column);
    const int64_t first = pairs_.MatrixOf(op::kWeights, batch) * weights.matrices.stride;
    std::byte* strip = strip_.In(arguments, worker);
    for (int64_t k = 0; k < weights.rows.extent; ++k) {
      std::memset(strip + k * kStripBytes, 0, kStripBytes);
      for (int64_t c = 0; c < columns; ++c) {
        const int64_t at = first + k * weights.rows.stride + (column + c) * weights.columns.stride;
        std::memcpy(strip + k * kStripBytes + c * size_,
                    InputOf(arguments, op::kWeights) + at * size_, size_);
      }
    }
    const int64_t matrix = pairs_.MatrixOf(op::kData, batch) * data.matrices.stride;
    const int64_t out = batch * data.rows.extent * weights.columns.extent + column;
    StripFunctionFor(plan_.target,
                     dtype_)({.rows = data.rows.extent,
                              .columns = columns,
                              .depth = weights.rows.extent,
                              .data = InputOf(arguments, op::kData) + matrix * size_,
                              .row_stride = data.rows.stride,
                              .depth_stride = data.columns.stride,
                              .strip = strip,
                              .out = arguments.outputs[0].As<std::byte>() + out * size_,
                              .out_stride = weights.columns.extent});
  }

  DType dtype_;
  int64_t size_;
  MatrixPairs pairs_;
  ScratchArea strip_;
};

}  // namespace

[[gnu::cold]] bool PackMatMul(const Call& call, Target target, WeightPacker& packer) {
  const Operand& stored = call.inputs[op::kWeights];
  if (!call.IsConstant(op::kWeights) || (stored.is_also_table && IsFloat(stored.type.dtype)))
    return false;
  if (op::HasNarrowWeights(call)) {
    PackNarrow(call, FloatPanelKernel(target).columns, packer);
    return true;
  }
  LayoutOf(call, target).PackConstant(call, op::kWeights, packer);
  return true;
}

std::unique_ptr<Launch> LaunchMatMul(const ProductPlan& plan, const Call& call, ThreadPool& pool) {
  return std::make_unique<MatMulLaunch>(plan, call, pool);
}

std::unique_ptr<Launch> LaunchWideMatMul(const ProductPlan& plan, const Call& call,
                                         ThreadPool& pool) {
  return std::make_unique<WideMatMulLaunch>(plan, call, pool);
}

}  // namespace tensorrt::cpu
