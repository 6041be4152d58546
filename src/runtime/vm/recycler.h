#pragma once

#include <deque>
#include <utility>

// Counted references to objects that are reused rather than deleted, with their vectors' capacity,
// so that a warm run stays off the heap. For one thread at a time.

namespace tensorrt::vm {

template <typename T>
class Recycler;

template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) : Ref(other.slot_) {}
  Ref(Ref&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~Ref() {
    if (slot_ != nullptr && --slot_->references == 0) slot_->Retire();
  }

  explicit operator bool() const { return slot_ != nullptr; }
  T& operator*() const { return slot_->object; }
  T* operator->() const { return &slot_->object; }
  bool IsShared() const { return slot_->references > 1; }

 private:
  friend class Recycler<T>;
  struct Slot;
  struct Pool;

  explicit Ref(Slot* slot) : slot_(slot) {
    if (slot_ != nullptr) ++slot_->references;
  }

  Slot* slot_ = nullptr;
};

template <typename T>
struct Ref<T>::Pool {
  Slot* idle = nullptr;
  Slot* retiring = nullptr;
  bool is_clearing = false;
};

template <typename T>
struct Ref<T>::Slot {
  T object;
  size_t references = 0;
  Pool* pool = nullptr;
  Slot* next = nullptr;

  // Clearing an object may retire others. They wait their turn, so a long chain takes no stack.
  [[gnu::noinline]] void Retire() noexcept {
    next = std::exchange(pool->retiring, this);
    if (std::exchange(pool->is_clearing, true)) return;
    while (Slot* slot = pool->retiring) {
      pool->retiring = slot->next;
      slot->object.Clear();
      slot->next = std::exchange(pool->idle, slot);
    }
    pool->is_clearing = false;
  }
};

/// Outlives its references. `T::Clear` lets go of what an object holds.
template <typename T>
class Recycler {
 public:
  Recycler() = default;
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;

  Ref<T> Make() {
    if (pool_.idle != nullptr) return Ref<T>(std::exchange(pool_.idle, pool_.idle->next));
    Slot& slot = slots_.emplace_back();
    slot.pool = &pool_;
    return Ref<T>(&slot);
  }

  /// Whether `count` objects, or more, are all in use.
  bool HasInUse(size_t count) const { return pool_.idle == nullptr && slots_.size() >= count; }

  /// Restores the order of creation, so that a repeated run gives each object its earlier role.
  void Rewind() {
    pool_.idle = nullptr;
    for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
      if (slot->references == 0) slot->next = std::exchange(pool_.idle, &*slot);
    }
  }

 private:
  using Slot = typename Ref<T>::Slot;

  typename Ref<T>::Pool pool_;
  std::deque<Slot> slots_;
};

}  // namespace tensorrt::vm
