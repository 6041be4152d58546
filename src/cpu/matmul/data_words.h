#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/matmul/packed_weights.h"

namespace tensorrt::cpu {

/// Turns the data of a product into the words that its panel kernel reads. 8-bit values take the
/// kernel's sign and width, and the last word of a row is filled up with the zero point.
class DataWords {
 public:
  DataWords(DType dtype, const PanelKernel& kernel, Target target);

  /// Whether contiguous rows of so many values are words as they stand.
  bool CanReadInPlace(int64_t values) const {
    return flip_ == 0 && value_bytes_ == element_bytes_ && values * value_bytes_ % kWordBytes == 0;
  }

  /// The data's zero point as the kernel sees it.
  int32_t ZeroPoint(const Arguments& arguments) const;

  /// Writes words that stand for zeros.
  void FillWithZeros(std::byte* to, int64_t words, const Arguments& arguments) const;

  /// For a kernel with four values in a word: takes one from each line. Null stands for zeros.
  void Weave(const uint8_t* const (&lines)[4], int64_t count, void* to,
             const Arguments& arguments) const {
    rows_->weave(lines, count, DataZeroOf(arguments), flip_, to);
  }

  /// Writes rows of the data, from element `first` on, with no gaps between them.
  void Copy(int64_t first, StoredAxis rows, StoredAxis values, std::byte* to,
            const Arguments& arguments) const;

 private:
  const RowKernels* rows_;
  int64_t element_bytes_;
  int64_t value_bytes_;
  bool is_signed_;
  uint8_t flip_;
};

}  // namespace tensorrt::cpu
