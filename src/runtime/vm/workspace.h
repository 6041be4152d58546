#pragma once

#include <tensorrt/report.h>

#include <vector>

#include "runtime/engine.h"
#include "runtime/vm/objects.h"
#include "runtime/vm/shape_table.h"

namespace tensorrt::vm {

/// One VM's memory on the host and on its device, and the copies within and between them.
///
/// Work on the device is in order, so memory is reused as soon as its last user has been queued.
class Workspace {
 public:
  Workspace(const Executable& executable, const Program& program, Queues& queues,
            const AllocationLimits& limits);
  ~Workspace();

  /// `dtype` is that of a texture's channels.
  Ref<StorageObject> NewStorage(const Footprint& footprint, DType dtype, bool on_host);
  Ref<TensorObject> NewTensor(const Region& region, DType dtype, std::span<const int64_t> shape);
  Ref<ListObject> NewList();

  /// A read-only tensor over an array, which must outlive it.
  Ref<TensorObject> Borrow(const NDArray& array);

  /// What an offset into storage must be a multiple of.
  int64_t Alignment() const { return alignment_; }

  /// Valid until the next call.
  Buffer Scratch(bool on_host, int64_t bytes);

  /// Between buffers, in queue order. What it copies to the host is there after `Drain`.
  void Copy(const Ref<TensorObject>& from, int64_t from_offset, const TensorObject& to,
            int64_t to_offset, int64_t bytes);

  /// Like `Copy`, between tensors of one type in any scopes. A texture must be no larger than its
  /// tensor.
  void CopyWhole(const Ref<TensorObject>& from, const TensorObject& to);

  /// Points into `tensor`.
  DLTensor ToDLTensor(const TensorObject& tensor) const;

  /// Waits for the device, and throws what its kernels could not.
  void Drain();

  /// Keeps a long loop from queueing work, and holding memory, without bound.
  void Tidy();

  /// One of these ends each run, once the registers are empty. `EndRun` sizes the memory so that
  /// the same run again allocates nothing.
  void EndRun();
  void AbandonRun() noexcept;

  MemoryReport Memory() const;

 private:
  struct Side {
    DLDevice device;
    Arena arena;
    NDArray scratch{};
    int64_t scratch_bytes = 0;
  };

  Side& SideOf(bool on_host) { return on_host ? host_ : device_; }
  void RequireAllocatable(const Side& side, int64_t bytes) const;

  Queue& queue_;
  const MemoryBudget& budget_;
  int64_t alignment_;
  Side host_;
  Side device_;  ///< Unused when the executor's device is the CPU.
  AllocationCache allocations_;
  bool needs_whole_allocations_;  ///< Packed kernels take no offsets, and copies no spare texels.
  Recycler<StorageObject> storages_;
  Recycler<TensorObject> tensors_;
  Recycler<ListObject> lists_;
  std::vector<Ref<TensorObject>> uploads_;  ///< Host tensors that the device may still be reading.
};

}  // namespace tensorrt::vm
