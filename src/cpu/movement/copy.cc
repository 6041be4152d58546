// The primitives that are a few strided copies: Convert, Transpose, Slice, Concat and Pad.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "cpu/launches.h"
#include "cpu/loops.h"
#include "cpu/movement/spaced_copy.h"
#include "cpu/vector/microkernels.h"
#include "cpu/vector/scalar_math.h"

namespace tensorrt::cpu {
namespace {

template <typename T>
void CopyElements(const CopyBlock& arguments) {
  CopyBlock block = arguments;
  if (block.columns < 8 && block.rows > block.columns) {
    std::swap(block.rows, block.columns);
    std::swap(block.from_row_stride, block.from_column_stride);
    std::swap(block.to_row_stride, block.to_column_stride);
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* from = static_cast<const T*>(block.from) + row * block.from_row_stride;
    T* to = static_cast<T*>(block.to) + row * block.to_row_stride;
#pragma GCC unroll 4
    for (int64_t i = 0; i < block.columns; ++i) {
      std::memcpy(to + i * block.to_column_stride, from + i * block.from_column_stride, sizeof(T));
    }
  }
}

template <typename T>
void CopyRuns(const CopyBlock& block) {
  for (int64_t row = 0; row < block.rows; ++row) {
    std::memcpy(static_cast<T*>(block.to) + row * block.to_row_stride,
                static_cast<const T*>(block.from) + row * block.from_row_stride,
                block.columns * sizeof(T));
  }
}

CopyFunction RowCopier(int64_t size, Target target) {
  return size == 4 ? MicrokernelsFor(target).copy_rows
                   : VisitWidth(size, []<typename T>(T) { return &CopyRuns<T>; });
}

/// Elements of a buffer: the first, and the distance between them along each axis.
struct Region {
  int64_t offset = 0;
  Extents strides;
};

/// Copies into the first output of a call.
class StridedCopy {
 public:
  static constexpr int kFromOutput = -1;
  static constexpr int kFromZero = -2;

  /// `source` is the number of an input, or one of the constants above.
  StridedCopy(const Call& call, Target target, const Extents& shape, const Region& to, int source,
              const Region& from)
      : loops_(shape, {to.strides, from.strides}),
        source_(source),
        to_offset_(to.offset),
        from_offset_(from.offset),
        size_(SizeOf(call.outputs[0].type.dtype)),
        copy_(VisitWidth(size_, []<typename T>(T) { return &CopyElements<T>; })) {
    if (loops_.ColumnStride(0) != 1) return;
    if (loops_.ColumnStride(1) == 1) {
      if (loops_.Columns() < 4) return;
      copy_ = RowCopier(size_, target);
      cost_ = 1;
      return;
    }
    if (loops_.ColumnStride(1) != 0 && loops_.MakeRowsContiguous(1)) {
      // Square enough to use whole cache lines on both sides.
      const int64_t rows = loops_.Columns() < 16 ? 1024 : 64;
      loops_.SetTile(rows, loops_.Rows() < 16 ? 1024 : 64);
      const bool is_narrow =
          loops_.Rows() <= 3 || (loops_.Columns() <= 3 && loops_.RowStride(0) != loops_.Columns());
      const Microkernels& micro = MicrokernelsFor(target);
      if (size_ == 4 && !is_narrow) copy_ = micro.transpose;
      if (size_ <= 2 && std::min(loops_.Rows(), loops_.Columns()) * size_ >= 16) {
        loops_.SetTile(64, 256);
        copy_ = size_ == 1 ? micro.transpose_bytes : micro.transpose_halves;
      }
    }
    const CopyFunction spaced = SpacedCopier(size_, loops_.ColumnStride(1));
    if (spaced != nullptr && loops_.Columns() > 16) copy_ = spaced;
  }

  void Run(const Arguments& arguments, ThreadPool& pool) const {
    static constexpr uint64_t kZero = 0;
    std::byte* to = arguments.outputs[0].As<std::byte>();
    const std::byte* from = source_ == kFromOutput ? to
                            : source_ == kFromZero ? reinterpret_cast<const std::byte*>(&kZero)
                                                   : arguments.inputs[source_].As<std::byte>();
    loops_.ForEachTile(pool, cost_, [&](const LoopNest::Tile& tile, int) {
      copy_({from + (from_offset_ + loops_.Offset(tile, 1)) * size_, loops_.RowStride(1),
             loops_.ColumnStride(1), to + (to_offset_ + loops_.Offset(tile, 0)) * size_,
             loops_.RowStride(0), loops_.ColumnStride(0), tile.rows, tile.columns});
    });
  }

 private:
  LoopNest loops_;
  int source_;
  int64_t to_offset_;
  int64_t from_offset_;
  int64_t size_;
  CopyFunction copy_;
  int64_t cost_ = 3;
};

/// Collects the copies of one launch, which run in order.
class CopyList {
 public:
  CopyList(const Call& call, const Machine& machine) : call_(call), machine_(machine) {}

  void Add(const Extents& shape, const Region& to, int source, const Region& from) {
    if (ElementCount(shape) == 0) return;
    copies_.emplace_back(call_, machine_.target, shape, to, source, from);
  }

  std::unique_ptr<Launch> Finish() {
    return MakeLaunch(call_.op.Name(), machine_, 0,
                      [copies = std::move(copies_)](const Arguments& arguments, ThreadPool& pool) {
                        for (const StridedCopy& copy : copies) copy.Run(arguments, pool);
                      });
  }

 private:
  const Call& call_;
  const Machine& machine_;
  std::vector<StridedCopy> copies_;
};

// Extends `filled`, a box of the output with this `shape`, by `amount` along `axis`. `direction` is
// 1 or -1. A border wider than the box is copied from the part of it that is already there.
void AddBorder(const Call& call, Extents shape, const Region& filled, int axis, int64_t direction,
               int64_t amount, CopyList& copies) {
  using enum op::PadMode;
  op::PadMode mode = call.op.As<op::Pad>()->mode;
  if (mode == kReflect && shape[axis] == 1) mode = kEdge;
  if (shape[axis] == 0) mode = kConstant;

  const int64_t stride = filled.strides[axis];
  int64_t reach = shape[axis];
  int64_t edge = direction > 0 ? reach - 1 : 0;  // The outermost position that is filled.
  while (amount > 0) {
    const int64_t most = mode == kReflect ? reach - 1 : mode == kWrap ? reach : amount;
    const int64_t count = shape[axis] = std::min(amount, most);
    const int64_t first = direction > 0 ? edge + 1 : edge - count;
    const Region to{filled.offset + first * stride, filled.strides};
    Region from = filled;
    int source = StridedCopy::kFromOutput;
    if (mode == kConstant) {
      source = call.Has(1) ? 1 : StridedCopy::kFromZero;
      from = {0, Extents(shape.size())};
    } else if (mode == kEdge) {
      from.offset += edge * stride;
      from.strides[axis] = 0;
    } else if (mode == kReflect) {
      from.offset += (2 * edge - first) * stride;
      from.strides[axis] = -stride;
    } else {
      from.offset += (first - direction * reach) * stride;
    }
    copies.Add(shape, to, source, from);
    edge += direction * count;
    reach += count;
    amount -= count;
  }
}

// A Concat that makes many rows, each of a run from every input, as along channels that come last.
// Threads split the rows once, since one input alone is often too small to share. Null otherwise.
std::unique_ptr<Launch> ConcatRows(const Call& call, const Machine& machine, int axis) {
  const AxisSplit out = SplitAt(call.outputs[0], axis);
  const int64_t width = out.extent * out.inner;
  Extents widths;
  for (const Operand& input : call.inputs) {
    widths.push_back(input.type.shape[axis].Value() * out.inner);
    if (input.format.layout != call.outputs[0].format.layout) return nullptr;
  }
  if (out.outer < 16 || width < 4 * std::ssize(widths)) return nullptr;

  const int64_t size = SizeOf(call.outputs[0].type.dtype);
  const CopyFunction copy = RowCopier(size, machine.target);
  const int64_t band = std::max<int64_t>(64, 32768 / width);
  return MakeLaunch("concat", machine, 0, [=](const Arguments& arguments, ThreadPool& pool) {
    pool.ParallelRanges(out.outer, width, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; row += band) {
        std::byte* to = arguments.outputs[0].As<std::byte>() + row * width * size;
        for (size_t i = 0; i < widths.size(); to += widths[i++] * size) {
          if (widths[i] == 0) continue;
          copy({arguments.inputs[i].As<std::byte>() + row * widths[i] * size, widths[i], 1, to,
                width, 1, std::min(band, end - row), widths[i]});
        }
      }
    });
  });
}

}  // namespace

std::unique_ptr<Launch> SpecializeRearrange(const Call& call, const Machine& machine) {
  const Extents shape = call.outputs[0].Shape();
  const Extents strides = StridesOf(call.inputs[0]);
  Region from{0, strides};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const auto* transpose = call.op.As<op::Transpose>()) {
      from.strides[axis] = strides[transpose->perm[axis]];
    } else if (const auto* slice = call.op.As<op::Slice>()) {
      from.offset += slice->starts[axis].Value() * strides[axis];
      // A step that is never taken may be of any size.
      from.strides[axis] *= shape[axis] > 1 ? slice->steps[axis].Value() : 0;
    }
  }
  CopyList copies(call, machine);
  copies.Add(shape, {0, StridesOf(call.outputs[0])}, 0, from);
  return copies.Finish();
}

std::unique_ptr<Launch> SpecializeConcat(const Call& call, const Machine& machine) {
  const int axis = call.op.As<op::Concat>()->axis;
  if (std::unique_ptr<Launch> by_rows = ConcatRows(call, machine, axis)) return by_rows;
  Region to{0, StridesOf(call.outputs[0])};
  CopyList copies(call, machine);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Extents shape = call.inputs[i].Shape();
    copies.Add(shape, to, static_cast<int>(i), {0, StridesOf(call.inputs[i])});
    to.offset += shape[axis] * to.strides[axis];
  }
  return copies.Finish();
}

std::unique_ptr<Launch> SpecializePad(const Call& call, const Machine& machine) {
  const op::Pad& pad = *call.op.As<op::Pad>();
  Extents shape = call.inputs[0].Shape();
  Region filled{0, StridesOf(call.outputs[0])};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    filled.offset += pad.before[axis].Value() * filled.strides[axis];
  }
  CopyList copies(call, machine);
  copies.Add(shape, filled, 0, {0, StridesOf(call.inputs[0])});

  // Inner axes first, so that the outer borders are long runs.
  const std::vector<int> order = AxisOrder(call.outputs[0]);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const int64_t before = pad.before[*axis].Value();
    const int64_t after = pad.after[*axis].Value();
    AddBorder(call, shape, filled, *axis, -1, before, copies);
    AddBorder(call, shape, filled, *axis, 1, after, copies);
    filled.offset -= before * filled.strides[*axis];
    shape[*axis] += before + after;
  }
  return copies.Finish();
}

}  // namespace tensorrt::cpu
