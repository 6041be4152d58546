#include "cpu/elementwise/blocks.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/arithmetic.h"
#include "cpu/movement/spaced_copy.h"

namespace tensorrt::cpu {
namespace {

constexpr int64_t kBufferBytes = 4096;

// Lists the elements of some rows, and fills their last block with zeros.
void Pack(const Source& from, int64_t bytes, int64_t rows, int64_t columns, std::byte* to) {
  if (from.step == 0) {
    SpacedCopier(bytes, 0)({from.data, from.stride, 0, to, columns, 1, rows, columns});
  }
  for (int64_t row = 0; from.step != 0 && row < rows; ++row) {
    std::memcpy(to + row * columns * bytes,
                static_cast<const std::byte*>(from.data) + row * from.stride * bytes,
                columns * bytes);
  }
  const int64_t count = rows * columns;
  std::memset(to + count * bytes, 0, (RoundUp(count, kBlock) - count) * bytes);
}

}  // namespace

void RunInBlocks(BlockFunction function, const StepArguments& step,
                 const std::array<int32_t, 4>& bytes) {
  alignas(64) std::byte buffers[4][kBufferBytes];
  const void* packed[3] = {};  // Where the content of each buffer came from.
  const int64_t room = kBufferBytes / *std::max_element(bytes.begin(), bytes.end());
  const int64_t most_rows = step.columns % kBlock == 0 && step.columns >= 4 * kBlock
                                ? 1
                                : std::max<int64_t>(1, room / step.columns);
  for (int64_t row = 0; row < step.rows; row += most_rows) {
    for (int64_t column = 0; column < step.columns; column += room) {
      const int64_t rows = std::min(most_rows, step.rows - row);
      const int64_t columns = std::min(room, step.columns - column);
      const bool is_whole = rows * columns % kBlock == 0;
      std::byte* out =
          static_cast<std::byte*>(step.out) + (row * step.out_stride + column) * bytes[3];
      const void* in[3] = {};
      for (int i = 0; i < 3 && bytes[i] != 0; ++i) {
        Source source = step.operands[i];
        source.data = static_cast<const std::byte*>(source.data) +
                      (row * source.stride + column * source.step) * bytes[i];
        const bool is_listed = is_whole && source.data != out && source.step == 1 &&
                               (rows == 1 || source.stride == columns);
        in[i] = is_listed ? source.data : buffers[i];
        // The first piece is the largest, so an operand that repeats is packed once.
        if (is_listed || packed[i] == source.data) continue;
        packed[i] = source.data;
        Pack(source, bytes[i], rows, columns, buffers[i]);
      }
      const bool is_direct = is_whole && (rows == 1 || step.out_stride == columns);
      function(in[0], in[1], in[2], is_direct ? out : buffers[3], CeilDiv(rows * columns, kBlock));
      for (int64_t r = 0; !is_direct && r < rows; ++r) {
        std::memcpy(out + r * step.out_stride * bytes[3], buffers[3] + r * columns * bytes[3],
                    columns * bytes[3]);
      }
    }
  }
}

}  // namespace tensorrt::cpu
