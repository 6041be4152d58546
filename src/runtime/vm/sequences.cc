#include "runtime/vm/sequences.h"

#include "base/arithmetic.h"
#include "base/error.h"

namespace tensorrt::vm {
namespace {

// `last` is the highest valid index, and the default.
int64_t IndexAt(const ListObject& list, const TensorObject* position, int64_t last) {
  const int64_t size = std::ssize(list.items);
  const int64_t given = position != nullptr ? ReadInteger(*position) : last;
  const int64_t index = given < 0 ? given + size : given;
  if (index < 0 || index > last) {
    Fail(ErrorCode::kInvalidArgument, "position {} is out of range for a sequence of {} tensors",
         given, size);
  }
  return index;
}

bool AgreeExceptAlong(const TensorObject& a, const TensorObject& b, size_t axis) {
  if (a.dtype != b.dtype || a.shape.size() != b.shape.size()) return false;
  for (size_t i = 0; i < a.shape.size(); ++i) {
    if (i != axis && a.shape[i] != b.shape[i]) return false;
  }
  return true;
}

}  // namespace

void Insert(ListObject& list, const Ref<TensorObject>& tensor, const TensorObject* position) {
  list.items.emplace(list.items.begin() + IndexAt(list, position, std::ssize(list.items)), tensor);
}

void Erase(ListObject& list, const TensorObject* position) {
  list.items.erase(list.items.begin() + IndexAt(list, position, std::ssize(list.items) - 1));
}

const Ref<TensorObject>& At(const ListObject& list, const TensorObject& position) {
  return As<TensorObject>(list.items[IndexAt(list, &position, std::ssize(list.items) - 1)]);
}

int64_t ExtentOf(const TensorObject& tensor, size_t axis) {
  if (axis >= tensor.shape.size()) {
    Fail(ErrorCode::kInvalidArgument, "{} has no axis {}", Describe(tensor), axis);
  }
  return tensor.shape[axis];
}

int64_t JoinedExtent(const ListObject& list, size_t joined_axis, size_t axis) {
  int64_t sum = 0;
  for (const Object& item : list.items) {
    const int64_t extent = ExtentOf(*As<TensorObject>(item), axis);
    if (axis != joined_axis) return extent;
    sum = CheckedAdd(sum, extent);
  }
  return sum;
}

void Join(const ListObject& list, size_t axis, const TensorObject& result, Workspace& workspace) {
  if (list.items.empty() && result.region.bytes == 0) return;
  for (const Object& item : list.items) {
    if (AgreeExceptAlong(*As<TensorObject>(item), result, axis)) continue;
    Fail(ErrorCode::kInvalidArgument, "{} cannot be joined into {} along axis {}",
         Describe(*As<TensorObject>(item)), Describe(result), axis);
  }
  if (const int64_t total = JoinedExtent(list, axis, axis); total != ExtentOf(result, axis)) {
    Fail(ErrorCode::kInvalidArgument,
         "the tensors add up to {} along axis {}, but the result is {}", total, axis,
         Describe(result));
  }
  if (result.region.bytes == 0) return;

  // Joining along the first axis, as loops do, takes one copy for each tensor.
  const int64_t rows = ElementCount(std::span(result.shape).first(axis));
  const int64_t pitch = result.region.bytes / rows;
  int64_t start = 0;
  for (const Object& item : list.items) {
    const Ref<TensorObject>& part = As<TensorObject>(item);
    const int64_t row_bytes = part->region.bytes / rows;
    for (int64_t row = 0; row < rows; ++row) {
      workspace.Copy(part, row * row_bytes, result, row * pitch + start, row_bytes);
    }
    start += row_bytes;
  }
}

}  // namespace tensorrt::vm
