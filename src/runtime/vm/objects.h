#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "backend/backend.h"
#include "runtime/vm/allocation_cache.h"
#include "runtime/vm/arena.h"
#include "runtime/vm/recycler.h"

// What registers hold.

namespace tensorrt::vm {

/// A stretch of memory on the host or on the executor's device.
struct Region {
  Buffer buffer{};
  int64_t bytes = 0;
  bool on_host = true;
  MemoryScope scope = MemoryScope::kGlobal;
  bool is_writable = false;  ///< Inputs and constants are not.
};

/// Memory on loan from an arena or a cache; from neither if it is empty.
struct StorageObject {
  Region region;
  Arena* arena = nullptr;
  Arena::Lease lease;
  AllocationCache* cache = nullptr;
  AllocationCache::Allocation* allocation = nullptr;

  void Clear() noexcept {
    if (arena != nullptr) std::exchange(arena, nullptr)->Release(lease);
    if (allocation != nullptr) cache->Release(*std::exchange(allocation, nullptr));
  }
};

struct TensorObject {
  Region region;
  DType dtype = DType::kFloat32;
  Extents shape;
  Ref<StorageObject> storage;  ///< Null for inputs, outputs and constants.

  Extents strides{};  ///< Only of an input, or a copy of one, whose shape nothing has checked.

  void Clear() noexcept {
    storage = {};
    strides.clear();
  }
};

struct ListObject;
using Object = std::variant<std::monostate, Ref<StorageObject>, Ref<TensorObject>, Ref<ListObject>>;

/// A tuple, a sequence, a value of an algebraic data type, or what a closure has captured.
struct ListObject {
  std::vector<Object> items;
  int32_t tag = 0;        ///< Which constructor made it.
  int32_t function = -1;  ///< Of a closure.

  void Clear() noexcept { items.clear(); }
};

[[noreturn]] void ThrowWrongKind();

template <typename T>
const Ref<T>& As(const Object& object) {
  const auto* held = std::get_if<Ref<T>>(&object);
  if (held == nullptr) ThrowWrongKind();
  return *held;
}

/// "float32[2, 3]".
std::string Describe(const TensorObject& tensor);

/// Throws unless the tensor is on the host, and has `count` integers or bools.
int64_t ReadInteger(const TensorObject& tensor, int64_t index = 0, int64_t count = 1);

/// Throws unless the tensor is one writable integer on the host.
void WriteInteger(const TensorObject& tensor, int64_t value);

}  // namespace tensorrt::vm
