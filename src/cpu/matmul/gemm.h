#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"
#include "cpu/matmul/data_words.h"
#include "cpu/matmul/packed_weights.h"
#include "cpu/matmul/product_launch.h"

// Cuts matrix products into blocks for the caches and the threads. Every product with weights, bar
// the depthwise and Winograd convolutions, is one of these with its own way of finding the rows.

namespace tensorrt::cpu {

struct GemmShape {
  int64_t batches = 1;
  int64_t rows = 0;      ///< The most that a batch has.
  int64_t groups = 1;    ///< Each has its own weights, part of every segment and columns.
  int64_t columns = 0;   ///< Of one group.
  int64_t segments = 0;  ///< The most that a row has; 0 if rows are not found through a table.
  int64_t depth = 0;     ///< Words of one group in a segment.
  int64_t row_step = 1;  ///< Rows of the output from one row to the next.

  /// Whether panels are made on demand, in a buffer.
  bool makes_panels = false;

  /// If not 0, the most steps to multiply at once. The buffer does not grow with it.
  int64_t max_steps = 0;

  int64_t spare_panels = 0;  ///< For which the buffer has room too.
};

/// Consecutive rows of one batch.
struct RowBlock {
  DataRows data;  ///< There may be fewer than were asked for.
  int64_t output_row = 0;
  int64_t matrix = 0;      ///< The weights of the first group.
  int64_t first_step = 0;  ///< In those weights.
};

struct PanelPosition {
  int64_t matrix;
  int64_t column;
  int64_t step;
};

class Gemm {
 public:
  /// Finds `count` rows from `first` on, filling in `table` if the shape has segments.
  using Locate =
      FunctionRef<RowBlock(int64_t batch, int64_t first, int64_t count, const std::byte** table)>;

  /// Supplies the weights of `product`, and runs it. `next` is the panel after this one.
  using Multiply = FunctionRef<void(PanelProduct& product, const PanelPosition& position,
                                    const PanelPosition& next, float* buffer)>;

  Gemm(const GemmShape& shape, const ProductPlan& plan, const Call& call, ThreadPool& pool,
       ScratchPlan& scratch);

  const DataWords& Words() const { return words_; }

  void Run(const Arguments& arguments, Locate locate, const PanelInput& weights) const;

  /// For float32 only.
  void Run(const Arguments& arguments, Locate locate, Multiply multiply) const;

 private:
  class Task;
  struct Job;

  /// Whether the weights stay in the cache from one block of rows to the next.
  bool KeepsWeightsCached() const;

  void Partition(int threads);
  int64_t Panels() const { return shape_.groups * CeilDiv(shape_.columns, kernel_.columns); }
  int64_t Tasks() const {
    return shape_.batches * CeilDiv(shape_.rows, block_rows_) * column_parts_;
  }
  void Dispatch(const Job& job) const;

  GemmShape shape_;
  Target target_;
  const Epilogue& epilogue_;
  const PanelKernel& kernel_;
  ThreadPool& pool_;
  DataWords words_;
  bool unsigned_weights_;
  int64_t weight_zero_count_;
  int64_t scale_count_;
  int64_t output_channels_;  ///< From one row of the output to the next.

  bool is_parallel_ = false;
  int64_t block_rows_ = 0;
  int64_t block_steps_ = 0;
  int64_t column_parts_ = 1;

  ScratchArea table_;
  ScratchArea sums_;
  ScratchArea row_sums_;
  ScratchArea buffer_;
};

/// Runs a float `product` of contiguous rows with a panel of weights that are not packed, by the
/// cheapest way. `buffer` has room for the packed panel.
void MultiplyUnpacked(PanelProduct product, const float* weights, int64_t depth_stride,
                      int64_t column_stride, float* buffer, Target target);

}  // namespace tensorrt::cpu
