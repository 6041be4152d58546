#include "cpu/matmul/packed_weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/tiles/dot.h"

namespace tensorrt::cpu {

namespace {

/// `kernel`, but with panels of a single column where dot products are faster.
PanelKernel FitPanels(PanelKernel kernel, const WeightMatrices& source) {
  if (!kernel.is_integer && source.allows_dots && source.depth.extent >= kernel.lanes &&
      source.columns.extent <= std::min(kDotColumns, kernel.lanes / 2)) {
    kernel.lanes = kernel.columns = 1;
  }
  return kernel;
}

}  // namespace

PanelLayout::PanelLayout(WeightMatrices source, const PanelKernel& kernel, Target target)
    : source_(std::move(source)),
      kernel_(FitPanels(kernel, source_)),
      rows_(&RowKernelsFor(target)),
      words_per_tap_(CeilDiv(source_.depth.extent, kernel.values_per_word)),
      steps_(CheckedMul(source_.taps.extent, words_per_tap_)),
      padded_columns_(CheckedMul(CeilDiv(source_.columns.extent, kernel_.lanes), kernel_.lanes)),
      panel_bytes_(CheckedMul(CheckedMul(steps_, padded_columns_), kernel.weight_bytes)),
      matrix_bytes_(CheckedAdd(panel_bytes_,
                               kernel.is_integer ? CheckedMul(padded_columns_, kWordBytes) : 0)) {}

[[gnu::cold]] void PanelLayout::PackConstant(const Call& call, size_t input,
                                             WeightPacker& packer) const {
  std::string name = fmt::format("{}-panels-{}-{}", kernel_.name, kernel_.lanes, kernel_.columns);
  for (const StoredAxis& axis : {source_.matrices, source_.taps, source_.depth, source_.columns}) {
    name += fmt::format(" {}:{}", axis.extent, axis.stride);
  }
  if (!source_.tap_order.empty()) name += ToString(source_.tap_order);
  const auto* weights = ConstantOf(call, input);
  packer.Pack(input, {std::move(name), {Bytes()}, DType::kUInt8}, [&](void* packed) {
    PackPanels(weights, 0, source_.matrices.extent * PanelsPerMatrix(),
               static_cast<std::byte*>(packed));
  });
}

void PanelLayout::Pack(const std::byte* weights, std::byte* packed, ThreadPool& pool) const {
  pool.ParallelRanges(
      source_.matrices.extent * PanelsPerMatrix(), steps_ * kernel_.columns,
      [&](int64_t begin, int64_t end, int) { PackPanels(weights, begin, end, packed); });
}

void PanelLayout::PackPanels(const std::byte* weights, int64_t begin, int64_t end,
                             std::byte* packed) const {
  if (matrix_bytes_ == 0) return;
  for (int64_t index = begin; index < end; ++index) {
    const int64_t matrix = index / PanelsPerMatrix();
    const int64_t column = index % PanelsPerMatrix() * kernel_.columns;
    const int64_t columns = std::min(kernel_.columns, source_.columns.extent - column);
    const int64_t width = RoundUp(columns, kernel_.lanes);
    const int64_t first = matrix * source_.matrices.stride + column * source_.columns.stride;
    std::byte* panel = packed + Offset(matrix, column, 0);
    if (kernel_.is_integer) {
      PackBytes(Advance(reinterpret_cast<const uint8_t*>(weights), first), columns, width,
                reinterpret_cast<int8_t*>(panel),
                reinterpret_cast<int32_t*>(packed + ColumnSumsOffset(matrix)) + column);
    } else {
      PackWords(reinterpret_cast<const float*>(weights) + first, columns, width,
                reinterpret_cast<float*>(panel));
    }
  }
}

void PanelLayout::PackWords(const float* weights, int64_t columns, int64_t width,
                            float* panel) const {
  const auto [depth, depth_stride] = source_.depth;
  const auto [taps, tap_stride] = source_.taps;
  const int64_t column_stride = source_.columns.stride;
  if (IsByColumn()) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t k = 0; k < depth; ++k) *panel++ = weights[TapOffset(tap) + k * depth_stride];
    }
    return;
  }
  // Vector loads need a contiguous axis. In a convolution's filters, that is the taps.
  if (taps > 1 && source_.tap_order.empty()) {
    for (int64_t k = 0; k < depth; ++k) {
      rows_->pack({weights + k * depth_stride, taps, columns, tap_stride, column_stride},
                  panel + k * width, depth * width);
    }
    return;
  }
  for (int64_t tap = 0; tap < taps; ++tap) {
    rows_->pack({weights + TapOffset(tap), depth, columns, depth_stride, column_stride},
                panel + tap * depth * width, width);
  }
}

void PanelLayout::PackBytes(const uint8_t* weights, int64_t columns, int64_t width, int8_t* panel,
                            int32_t* sums) const {
  const auto [depth, depth_stride] = source_.depth;
  const int64_t column_stride = source_.columns.stride;
  const int64_t size = kernel_.values_per_word;
  const uint8_t flip = source_.dtype == DType::kUInt8 ? 0x80 : 0;
  uint32_t totals[kMaxPanelColumns] = {};
  std::memset(panel, 0, steps_ * width * size);
  for (int64_t first = 0; first < depth; first += size) {
    for (int64_t tap = 0; tap < source_.taps.extent; ++tap) {
      int8_t* step = panel + (tap * words_per_tap_ + first / size) * width * size;
      for (int64_t k = first; k < std::min(first + size, depth); ++k, ++step) {
        const uint8_t* row = weights + TapOffset(tap) + k * depth_stride;
        for (int64_t c = 0; c < columns; ++c) {
          const auto value = static_cast<int8_t>(row[c * column_stride] ^ flip);
          step[c * size] = value;
          totals[c] += value;
        }
      }
    }
  }
  std::memcpy(sums, totals, width * sizeof *sums);
}

PanelInput::PanelInput(PanelLayout layout, size_t input, bool is_packed, ScratchPlan& scratch)
    : layout_(std::move(layout)),
      input_(input),
      is_packed_(is_packed),
      area_(scratch.Add(is_packed ? 0 : layout_.Bytes())) {}

const std::byte* PanelInput::Get(const Arguments& arguments, ThreadPool& pool) const {
  if (is_packed_) return InputOf(arguments, input_);
  layout_.Pack(InputOf(arguments, input_), area_.In(arguments), pool);
  return area_.In(arguments);
}

const PanelKernel& PanelKernelFor(const Call& call, Target target) {
  return IsByte(call.inputs[op::kData].type.dtype) ? IntegerPanelKernel(target)
                                                   : FloatPanelKernel(target);
}

}  // namespace tensorrt::cpu
