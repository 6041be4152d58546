#include "cpu/matmul/data_words.h"

#include <algorithm>
#include <cstring>

namespace tensorrt::cpu {
namespace {

/// Both pointers advance along the rows in the inner loop, since rows here are short.
template <typename From, typename To>
void CopyStrided(const From* from, StoredAxis rows, StoredAxis values, From flip,
                 std::byte* words) {
  const int64_t stride = RoundUp(values.extent, kWordBytes / sizeof(To));
  for (int64_t v = 0; v < values.extent; ++v) {
    const From* source = from + v * values.stride;
    To* to = reinterpret_cast<To*>(words) + v;
#pragma GCC unroll 4
    for (int64_t r = 0; r < rows.extent; ++r) {
      From value;
      std::memcpy(&value, source + r * rows.stride, sizeof value);
      const To word = value ^ flip;
      std::memcpy(to + r * stride, &word, sizeof word);
    }
  }
}

}  // namespace

DataWords::DataWords(DType dtype, const PanelKernel& kernel, Target target)
    : rows_(&RowKernelsFor(target)),
      element_bytes_(SizeOf(dtype)),
      value_bytes_(kWordBytes / kernel.values_per_word),
      is_signed_(kernel.signed_data),
      flip_(kernel.is_integer && IsSigned(dtype) != kernel.signed_data ? 0x80 : 0) {}

int32_t DataWords::ZeroPoint(const Arguments& arguments) const {
  const uint8_t zero = DataZeroOf(arguments) ^ flip_;
  return is_signed_ ? static_cast<int8_t>(zero) : zero;
}

void DataWords::FillWithZeros(std::byte* to, int64_t words, const Arguments& arguments) const {
  const uint32_t ones = value_bytes_ == 1 ? 0x01010101 : value_bytes_ == 2 ? 0x00010001 : 1;
  const uint32_t word = static_cast<uint8_t>(ZeroPoint(arguments)) * ones;
  for (int64_t i = 0; i < words; ++i) std::memcpy(to + i * kWordBytes, &word, kWordBytes);
}

void DataWords::Copy(int64_t first, StoredAxis rows, StoredAxis values, std::byte* to,
                     const Arguments& arguments) const {
  if (rows.extent == 0 || values.extent == 0) return;
  const auto* from = InputOf<uint8_t>(arguments, op::kData) + first * element_bytes_;
  if (value_bytes_ == 1 && rows.stride == 1 && values.extent <= kWordBytes) {
    const uint8_t* planes[kWordBytes] = {};
    for (int64_t v = 0; v < values.extent; ++v) planes[v] = from + v * values.stride;
    return Weave(planes, rows.extent, to, arguments);
  }
  const int64_t row_bytes = RoundUp(values.extent * value_bytes_, kWordBytes);
  const bool fills_words = row_bytes == values.extent * value_bytes_;
  if (!fills_words) FillWithZeros(to, rows.extent * row_bytes / kWordBytes, arguments);

  const auto copy_run = [&](int64_t row, int64_t count) {
    const uint8_t* source = from + row * rows.stride * element_bytes_;
    if (element_bytes_ == kWordBytes) {
      std::memcpy(to + row * row_bytes, source, count * kWordBytes);
    } else {
      rows_->widen(source, count, flip_, value_bytes_, to + row * row_bytes);
    }
  };
  if (values.stride == 1 && rows.stride == values.extent && fills_words) {
    copy_run(0, rows.extent * values.extent);
  } else if (values.stride == 1 && values.extent >= kMaxLanes) {
    for (int64_t row = 0; row < rows.extent; ++row) copy_run(row, values.extent);
  } else if (element_bytes_ == kWordBytes && values.extent == 3 && rows.stride == 1 &&
             rows.extent >= kMaxLanes) {
    rows_->interleave3(reinterpret_cast<const float*>(from), values.stride, rows.extent,
                       reinterpret_cast<float*>(to));
  } else if (element_bytes_ == kWordBytes) {
    CopyStrided<uint32_t, uint32_t>(reinterpret_cast<const uint32_t*>(from), rows, values, 0, to);
  } else if (value_bytes_ == 1) {
    CopyStrided<uint8_t, uint8_t>(from, rows, values, flip_, to);
  } else if (value_bytes_ == 2) {
    CopyStrided<uint8_t, uint16_t>(from, rows, values, flip_, to);
  } else {
    CopyStrided<uint8_t, uint32_t>(from, rows, values, flip_, to);
  }
}

}  // namespace tensorrt::cpu
