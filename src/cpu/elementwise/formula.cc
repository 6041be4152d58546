#include "cpu/elementwise/formula.h"

#include <algorithm>
#include <cstddef>

#include "cpu/elementwise/blocks.h"

namespace tensorrt::cpu {
namespace {

// Rows that follow each other without a gap become one, which saves their partial vectors.
void JoinRows(StepArguments& step, int arity) {
  if (step.rows == 1 || step.out_stride != step.columns) return;
  for (int i = 0; i < arity; ++i) {
    const Source& operand = step.operands[i];
    const bool is_column = step.columns == 1 && operand.stride <= 1;
    if (!is_column && operand.stride != operand.step * step.columns) return;
  }
  for (int i = 0; i < arity; ++i) step.operands[i].step = step.operands[i].stride != 0 ? 1 : 0;
  step.columns *= step.rows;
  step.rows = 1;
}

}  // namespace

struct Formula::Tile {
  int64_t row, column, rows, columns;
  std::byte* out;  // Of the whole block.
  int64_t out_stride;
};

void Formula::Evaluate(const Source* inputs, void* out, int64_t out_stride, int64_t rows,
                       int64_t columns) const {
  if (columns <= 0) return;
  const int64_t tile_columns = std::min(columns, tile_elements_);
  const int64_t tile_rows = std::min(rows, tile_elements_ / tile_columns);
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t column = 0; column < columns; column += tile_columns) {
      EvaluateTile(inputs, {row, column, std::min(tile_rows, rows - row),
                            std::min(tile_columns, columns - column), static_cast<std::byte*>(out),
                            out_stride});
    }
  }
}

void Formula::EvaluateTile(const Source* inputs, const Tile& tile) const {
  alignas(64) std::byte workspace[kWorkspaceBytes];
  Source slots[kMaxSlots];

  for (const Step& step : steps_) {
    StepArguments arguments;
    bool varies_by_row = false;
    bool varies_by_column = false;
    for (int i = 0; i < step.arity; ++i) {
      const Value& value = step.operands[i];
      Source& source = arguments.operands[i];
      if (value.place == Place::kSlot) {
        source = slots[value.index];
      } else if (value.place == Place::kConstant) {
        source = {&constants_[value.index], 0, 0};
      } else {
        source = inputs[value.index];
        const int64_t first = tile.row * source.stride + tile.column * source.step;
        source.data = static_cast<const std::byte*>(source.data) + first * value.bytes;
      }
      varies_by_row |= source.stride != 0;
      varies_by_column |= source.step != 0;
    }

    arguments.constants = &step.constants;
    if (&step == &steps_.back()) {
      arguments.out = tile.out + (tile.row * tile.out_stride + tile.column) * step.result.bytes;
      arguments.out_stride = tile.out_stride;
      arguments.rows = tile.rows;
      arguments.columns = tile.columns;
    } else {
      // What repeats in all operands is computed once, and repeats in the result.
      arguments.out = workspace + step.result.index * slot_bytes_;
      arguments.rows = varies_by_row ? tile.rows : 1;
      arguments.columns = arguments.out_stride = varies_by_column ? tile.columns : 1;
      slots[step.result.index] = {arguments.out, varies_by_row ? arguments.columns : 0,
                                  varies_by_column ? 1 : 0};
    }
    JoinRows(arguments, step.arity);
    if (step.loop.rows != nullptr) {
      step.loop.rows(arguments);
    } else {
      const auto& [a, b, c] = step.operands;
      RunInBlocks(step.loop.blocks, arguments, {a.bytes, b.bytes, c.bytes, step.result.bytes});
    }
  }
}

}  // namespace tensorrt::cpu
