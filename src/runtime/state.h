#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "passes/state/keep_state.h"
#include "runtime/engine.h"

namespace tensorrt {

/// The tensors that one executor keeps between runs. A run writes beyond a slot's length or into
/// its spare array, so nothing changes until `Commit`. The public methods are those of `Executor`.
class State {
 public:
  /// `plan` and `queues` must outlive it. It counts the arrays that it allocates in `io_bytes`.
  State(const StatePlan& plan, DLDevice device, Queues& queues, uint64_t& io_bytes);

  int64_t Length() const;
  void Reset();
  void Truncate(int64_t length);
  std::map<std::string, NDArray> Save() const;
  void Restore(const std::map<std::string, NDArray>& saved);

  /// Sets the symbols that only the slots' shapes have.
  void SetSymbols(std::span<int64_t> symbols) const;

  /// Checks a run with the app's inputs and their symbols, and returns all of the graph's inputs.
  /// `symbols` become those that the graph sees.
  std::span<const NDArray> Start(std::span<const NDArray> given, std::span<int64_t> symbols,
                                 std::span<const std::string> symbol_names);
  Buffer ReserveOutput(size_t slot, std::span<const int64_t> shape);
  void Commit();

 private:
  struct Slot {
    const StatePlan::Slot* plan;
    bool is_fresh = true;  ///< It holds nothing yet, and takes the shape that a run asks for.
    Extents shape{};       ///< Of what it holds.
    Extents room{};        ///< The same at its capacity, which is the shape of the arrays.
    NDArray held{};
    NDArray spare{};
    int64_t next_length = 0;
  };

  struct PaddedInput {
    NDArray array{};
    int64_t filled = 0;  ///< Columns that may not be zero.
  };

  /// `count` runs of `bytes` each, `from_stride` and `to_stride` apart.
  struct Rows {
    int64_t count, bytes, from_stride, to_stride;
  };

  void Allocate(NDArray& array, const Extents& shape, DLDataType dtype);
  void MakeRoom(Slot& slot);
  void Begin(Slot& slot, std::span<const int64_t> symbols);
  void CheckLength(const Slot& slot, int64_t length) const;
  void SetNumbers(size_t index, std::span<const int64_t> symbols);
  void Pad(PaddedInput& padded, const NDArray& given);
  Rows RowsOf(const Slot& slot, int64_t length) const;
  void Copy(const NDArray& from, const NDArray& to, const Rows& rows) const;
  void Zero(const NDArray& array) const;

  const StatePlan& plan_;
  DLDevice device_;
  Queues& queues_;
  uint64_t& io_bytes_;
  std::vector<Slot> slots_;
  std::vector<PaddedInput> padded_;
  std::vector<NDArray> numbers_;
  std::vector<Extents> host_numbers_;  ///< What `numbers_` hold, or are about to.
  std::vector<NDArray> inputs_;
  mutable std::map<std::string, NDArray> saving_;  ///< What a suspended `Save` is filling.
};

}  // namespace tensorrt
