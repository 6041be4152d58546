#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "cpu/matmul/operands.h"
#include "cpu/threads/thread_pool.h"
#include "cpu/tiles/rows.h"

namespace tensorrt::cpu {

/// One axis of a stored tensor. The stride is in elements.
struct StoredAxis {
  int64_t extent = 1;
  int64_t stride = 0;
};

/// Weights as a stack of matrices, whose rows are numbered by tap and then by depth.
struct WeightMatrices {
  DType dtype;
  StoredAxis matrices;
  StoredAxis taps;
  StoredAxis depth;
  StoredAxis columns;
  std::vector<int64_t> tap_order{};  ///< The stored tap for each place; empty if they agree.
  bool allows_dots = true;           ///< The data must be contiguous along the depth.
};

/// Weights in the order that a panel kernel reads them: [matrices, panels, steps, columns]. Integer
/// ones become signed, and each matrix is followed by the sums of its columns. Float columns too
/// few to fill half a vector lie one after the other instead, for dot products.
class PanelLayout {
 public:
  PanelLayout(WeightMatrices source, const PanelKernel& kernel, Target target);

  const PanelKernel& Kernel() const { return kernel_; }
  bool IsByColumn() const { return kernel_.lanes == 1; }
  int64_t Bytes() const { return CheckedMul(source_.matrices.extent, matrix_bytes_); }
  int64_t WordsPerTap() const { return words_per_tap_; }

  /// The bytes of one step of the panel that starts at `column`.
  int64_t StepBytes(int64_t column) const {
    return std::min(kernel_.columns, padded_columns_ - column) * kernel_.weight_bytes;
  }
  int64_t Offset(int64_t matrix, int64_t column, int64_t step) const {
    return matrix * matrix_bytes_ + column * steps_ * kernel_.weight_bytes +
           step * StepBytes(column);
  }
  int64_t ColumnSumsOffset(int64_t matrix) const { return matrix * matrix_bytes_ + panel_bytes_; }

  /// Packs an input of `call`, which must be constant, for good.
  void PackConstant(const Call& call, size_t input, WeightPacker& packer) const;

  /// Packs weights for one run.
  void Pack(const std::byte* weights, std::byte* packed, ThreadPool& pool) const;

 private:
  int64_t PanelsPerMatrix() const { return CeilDiv(source_.columns.extent, kernel_.columns); }
  void PackPanels(const std::byte* weights, int64_t begin, int64_t end, std::byte* packed) const;
  void PackWords(const float* weights, int64_t columns, int64_t width, float* panel) const;
  void PackBytes(const uint8_t* weights, int64_t columns, int64_t width, int8_t* panel,
                 int32_t* sums) const;
  int64_t TapOffset(int64_t place) const {
    return (source_.tap_order.empty() ? place : source_.tap_order[place]) * source_.taps.stride;
  }

  WeightMatrices source_;
  PanelKernel kernel_;
  const RowKernels* rows_;
  int64_t words_per_tap_;
  int64_t steps_;
  int64_t padded_columns_;
  int64_t panel_bytes_;
  int64_t matrix_bytes_;
};

/// An input in a panel layout: packed by `Prepare`, or else into scratch memory in every run.
class PanelInput {
 public:
  PanelInput(PanelLayout layout, size_t input, bool is_packed, ScratchPlan& scratch);

  const PanelLayout& Layout() const { return layout_; }
  const std::byte* Get(const Arguments& arguments, ThreadPool& pool) const;

 private:
  PanelLayout layout_;
  size_t input_;
  bool is_packed_;
  ScratchArea area_;
};

/// The panel kernel for the data of `call`.
const PanelKernel& PanelKernelFor(const Call& call, Target target);

}  // namespace tensorrt::cpu
