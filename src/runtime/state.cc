#include "runtime/state.h"

#include <tensorrt/data_type.h>
#include <algorithm>
#include <cstring>

#include "backend/packing.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "runtime/signature.h"

namespace tensorrt {
namespace {

// A padded input gets a new shape this rarely, so that its cost does not follow a vast capacity.
constexpr int64_t kPaddingStep = 16384;

}  // namespace

State::State(const StatePlan& plan, DLDevice device, Queues& queues, uint64_t& io_bytes)
    : plan_(plan),
      device_(device),
      queues_(queues),
      io_bytes_(io_bytes),
      padded_(plan.paddable_inputs.size()),
      numbers_(plan.numbers.size()),
      host_numbers_(plan.numbers.size()) {
  for (const StatePlan::Slot& slot : plan.slots) slots_.push_back({&slot});
  Reset();
}

int64_t State::Length() const {
  const auto grows =
      std::ranges::find_if(slots_, [](const Slot& slot) { return slot.plan->axis >= 0; });
  return grows == slots_.end() ? 0 : grows->shape[grows->plan->axis];
}

void State::Reset() {
  for (Slot& slot : slots_) {
    slot.is_fresh = true;
    slot.shape.assign(slot.plan->shape.size(), 1);
    if (slot.plan->axis >= 0) slot.shape[slot.plan->axis] = 0;
  }
}

void State::Truncate(int64_t length) {
  if (length == 0) return Reset();
  for (const Slot& slot : slots_) {
    const int axis = slot.plan->axis;
    if (axis >= 0 ? length > 0 && length <= slot.shape[axis] : length == Length()) continue;
    Fail(ErrorCode::kInvalidArgument, "the state {} cannot be cut to {}: {}",
         Quoted(slot.plan->name), length,
         axis < 0 ? "it does not grow, so restore a saved one"
                  : fmt::format("its length is {}", slot.shape[axis]));
  }
  if (length < 0 || length > Length())
    Fail(ErrorCode::kInvalidArgument, "the executor has no state that grows");
  // A slot that is not kept in place is dense, so its rows move up.
  for (const Slot& slot : slots_) {
    if (slot.plan->axis < 0 || slot.plan->is_in_place) continue;
    Rows rows = RowsOf(slot, length);
    rows.to_stride = rows.bytes;
    Copy(slot.held, slot.spare, rows);
  }
  queues_.Target().Finish();
  for (Slot& slot : slots_) {
    if (slot.plan->axis < 0) continue;
    if (!slot.plan->is_in_place) std::swap(slot.held, slot.spare);
    slot.shape[slot.plan->axis] = length;
  }
}

std::map<std::string, NDArray> State::Save() const {
  std::map<std::string, NDArray> saved = std::exchange(saving_, {});
  try {
    for (const Slot& slot : slots_) {
      if (slot.is_fresh || saved.contains(slot.plan->name)) continue;
      Rows rows = RowsOf(slot, -1);
      rows.to_stride = rows.bytes;
      Copy(slot.held, saved[slot.plan->name] = HostArray(slot.shape, slot.plan->dtype), rows);
    }
    queues_.Target().Finish();
  } catch (const Suspension&) {
    saving_ = std::move(saved);
    throw;
  } catch (...) {
    queues_.Target().Abandon();
    throw;
  }
  for (const Slot& slot : slots_) {
    if (!slot.is_fresh)
      saved[slot.plan->name] = AsFloats(saved[slot.plan->name], slot.plan->declared_dtype);
  }
  return saved;
}

void State::Restore(const std::map<std::string, NDArray>& saved) {
  if (saved.empty()) return Reset();
  for (const Slot& slot : slots_) {
    const StatePlan::Slot& plan = *slot.plan;
    const auto found = saved.find(plan.name);
    if (found == saved.end() || !found->second.Defined()) {
      Fail(ErrorCode::kInvalidArgument, "the saved state lacks {}", Quoted(plan.name));
    }
    const NDArray& array = found->second;
    Extents wanted = KnownExtents(plan.shape);
    if (plan.axis >= 0) wanted[plan.axis] = -1;
    if (!SameDataType(array.DType(), ToDLDataType(plan.declared_dtype)) ||
        !ShapeFits(array.Shape(), wanted)) {
      Fail(ErrorCode::kInvalidArgument, "the state {} is {}{}, but the array is {}{}",
           Quoted(plan.name), NameOf(plan.declared_dtype), ToString(wanted),
           DataTypeName(array.DType()), ToString(array.Shape()));
    }
    if (plan.axis >= 0) CheckLength(slot, array.Shape()[plan.axis]);
  }
  if (saved.size() != slots_.size()) {
    Fail(ErrorCode::kInvalidArgument, "the state has {} tensors, not {}", slots_.size(),
         saved.size());
  }
  try {
    for (Slot& slot : slots_) {
      const NDArray& array = saved.at(slot.plan->name);
      const NDArray source =
          AsFloats(IsHost(array.Device()) ? array : array.CopyTo(kHost), slot.plan->dtype);
      slot.shape = array.Shape();
      MakeRoom(slot);
      Rows rows = RowsOf(slot, -1);
      rows.to_stride = std::exchange(rows.from_stride, rows.bytes);
      Copy(source, slot.held, rows);
      queues_.Target().Finish();
      slot.is_fresh = false;
    }
  } catch (...) {
    Reset();  // Half of one state and half of another would give wrong answers.
    throw;
  }
}

void State::SetSymbols(std::span<int64_t> symbols) const {
  for (const Slot& slot : slots_) {
    for (size_t axis = 0; axis < slot.shape.size(); ++axis) {
      const std::optional<Symbol> symbol = slot.plan->declared[axis].AsSymbol();
      if (symbol && !plan_.is_from_inputs[symbol->id]) symbols[symbol->id] = slot.shape[axis];
    }
  }
}

std::span<const NDArray> State::Start(std::span<const NDArray> given, std::span<int64_t> symbols,
                                      std::span<const std::string> symbol_names) {
  for (Slot& slot : slots_) Begin(slot, symbols);
  SetSymbols(symbols);
  for (const auto& [extent, length] : plan_.agreements) {
    if (extent.Evaluate(symbols) == length.Evaluate(symbols)) continue;
    Fail(ErrorCode::kInvalidArgument,
         "the state would grow from {} to {} positions, but the inputs make {} = {}", Length(),
         length.Evaluate(symbols), extent.ToString(symbol_names), extent.Evaluate(symbols));
  }

  inputs_.resize(given.size() + plan_.HiddenInputs());
  auto input = std::copy(given.begin(), given.end(), inputs_.begin());
  for (Slot& slot : slots_) {
    const StatePlan::Slot& plan = *slot.plan;
    if (plan.is_in_place) {
      slot.next_length = slot.shape[plan.axis] + plan.added.Evaluate(symbols);
      CheckLength(slot, slot.next_length);
    }
    *input++ = plan.is_in_place || plan.axis < 0
                   ? slot.held
                   : slot.held.CreateView(slot.shape, slot.held.DType());
  }
  for (size_t i = 0; i < numbers_.size(); ++i) {
    SetNumbers(i, symbols);
    *input++ = numbers_[i];
  }
  for (size_t i = 0; i < padded_.size(); ++i) {
    const auto [index, symbol] = plan_.paddable_inputs[i];
    Pad(padded_[i], given[index]);
    inputs_[index] = padded_[i].array;
    symbols[symbol.id] = padded_[i].array.Shape().back();
  }
  // So that steps of one shape look alike.
  for (size_t id = 0; id < symbols.size(); ++id) {
    if (!plan_.is_in_graph[id]) symbols[id] = 0;
  }
  return inputs_;
}

Buffer State::ReserveOutput(size_t index, std::span<const int64_t> shape) {
  Slot& slot = slots_[index];
  const int grows = slot.plan->axis;
  if (slot.plan->is_in_place) return BufferOf(slot.held);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis == grows || shape[axis] == slot.shape[axis]) continue;
    Fail(ErrorCode::kInvalidArgument, "the state {} would change from {} to {}{}",
         Quoted(slot.plan->name), ToString(slot.shape), ToString(shape),
         grows < 0 ? "; a state that grows needs a capacity" : "");
  }
  if (grows >= 0) CheckLength(slot, slot.next_length = shape[grows]);
  return BufferOf(slot.spare);
}

void State::Commit() {
  for (Slot& slot : slots_) {
    slot.is_fresh = false;
    if (slot.plan->axis >= 0) slot.shape[slot.plan->axis] = slot.next_length;
    if (!slot.plan->is_in_place) std::swap(slot.held, slot.spare);
  }
}

void State::Allocate(NDArray& array, const Extents& shape, DLDataType dtype) {
  if (array.Defined() && array.Shape() == shape) return;
  if (array.Defined()) io_bytes_ -= std::exchange(array, {}).ByteSize();
  queues_.Budget().Require(CheckedMul(ElementCount(shape), SizeOf(dtype)));
  array = NDArray::Empty(shape, dtype, device_);
  io_bytes_ += array.ByteSize();
}

void State::MakeRoom(Slot& slot) {
  const StatePlan::Slot& plan = *slot.plan;
  slot.room = slot.shape;
  if (plan.axis >= 0) slot.room[plan.axis] = plan.capacity;
  try {
    Allocate(slot.held, slot.room, ToDLDataType(plan.dtype));
    if (!plan.is_in_place) Allocate(slot.spare, slot.room, ToDLDataType(plan.dtype));
  } catch (const std::exception&) {
    RethrowWithContext("the state " + Quoted(plan.name));
  }
  // The sequences of a batch may differ in length, and leave rows unwritten.
  if (plan.axis < 0 || plan.may_leave_gaps || (plan.is_in_place && slot.shape[0] > 1))
    Zero(slot.held);
}

void State::Begin(Slot& slot, std::span<const int64_t> symbols) {
  const StatePlan::Slot& plan = *slot.plan;
  for (int axis = 0; axis < std::ssize(slot.shape); ++axis) {
    const bool grows = axis == plan.axis;
    if (grows && plan.shape[axis].IsStatic()) continue;
    const int64_t wanted = plan.shape[axis].Evaluate(symbols);
    if (slot.is_fresh && !grows) slot.shape[axis] = wanted;
    if (slot.shape[axis] == wanted) continue;
    Fail(ErrorCode::kInvalidArgument,
         "the state {} is {}, but this run needs {} on axis {}; reset the state first",
         Quoted(plan.name), ToString(slot.shape), wanted, axis);
  }
  if (slot.is_fresh) MakeRoom(slot);
}

void State::CheckLength(const Slot& slot, int64_t length) const {
  if (length <= slot.plan->capacity) return;
  Fail(ErrorCode::kLimitExceeded, "the state {} would have {} positions, but its capacity is {}",
       Quoted(slot.plan->name), length, slot.plan->capacity);
}

void State::SetNumbers(size_t index, std::span<const int64_t> symbols) {
  const Dims& dims = plan_.numbers[index];
  Extents& values = host_numbers_[index];
  bool is_stale = values.size() != dims.size();
  if (!numbers_[index].Defined())
    Allocate(numbers_[index], {std::ssize(dims)}, ToDLDataType(DType::kInt64));
  try {
    values.resize(dims.size());
    for (size_t i = 0; i < dims.size(); ++i) {
      const int64_t value = dims[i].Evaluate(symbols);
      is_stale |= std::exchange(values[i], value) != value;
    }
    const NDArray& to = numbers_[index];
    const auto bytes = static_cast<int64_t>(to.ByteSize());
    if (!is_stale || bytes == 0) return;
    CopyTensor(ByteRange(values.data(), kHost, 0, bytes),
               ByteRange(to->data, device_, to->byte_offset, bytes), queues_.Target().Stream());
  } catch (...) {
    values.clear();
    throw;
  }
}

void State::Pad(PaddedInput& padded, const NDArray& given) {
  const Extents& shape = given.Shape();
  int64_t capacity = 0;
  for (const StatePlan::Slot& slot : plan_.slots) capacity = std::max(capacity, slot.capacity);
  const int64_t columns =
      std::max(shape.back(), std::min(capacity, RoundUp(shape.back(), kPaddingStep)));
  if (!padded.array.Defined() || padded.array.Shape().back() != columns ||
      !std::equal(shape.begin(), shape.end() - 1, padded.array.Shape().begin())) {
    Extents wide = shape;
    wide.back() = columns;
    padded.filled = INT64_MAX;
    Allocate(padded.array, wide, given.DType());
  }
  if (padded.filled > shape.back()) Zero(padded.array);
  padded.filled = shape.back();
  const int64_t size = SizeOf(given.DType());
  Copy(given, padded.array,
       {ElementCount(std::span(shape).first(shape.size() - 1)), shape.back() * size,
        shape.back() * size, columns * size});
}

// The first `length` positions of what it holds, or all if that is negative, as a source.
State::Rows State::RowsOf(const Slot& slot, int64_t length) const {
  const std::span<const int64_t> shape = slot.shape;
  const int axis = slot.plan->axis;
  const int64_t size = SizeOf(slot.plan->dtype);
  if (axis < 0) return {1, ElementCount(shape) * size, 0, 0};
  const int64_t row = ElementCount(shape.subspan(axis + 1)) * size;
  return {ElementCount(shape.first(axis)), (length < 0 ? shape[axis] : length) * row,
          (slot.plan->is_in_place ? slot.plan->capacity : shape[axis]) * row, 0};
}

void State::Copy(const NDArray& from, const NDArray& to, const Rows& rows) const {
  for (int64_t i = 0; i < rows.count && rows.bytes > 0; ++i) {
    CopyTensor(
        ByteRange(from->data, from.Device(), from->byte_offset + i * rows.from_stride, rows.bytes),
        ByteRange(to->data, to.Device(), to->byte_offset + i * rows.to_stride, rows.bytes),
        queues_.Target().Stream());
  }
}

void State::Zero(const NDArray& array) const {
  constexpr int64_t kChunkBytes = 1 << 20;
  const auto bytes = static_cast<int64_t>(array.ByteSize());
  std::vector<std::byte> zeros(std::min(bytes, kChunkBytes));
  for (int64_t done = 0; done < bytes; done += kChunkBytes) {
    CopyBetweenDevices({zeros.data()}, kHost, {array->data, array->byte_offset + done}, device_,
                       std::min(kChunkBytes, bytes - done), queues_.Target());
  }
}

}  // namespace tensorrt
