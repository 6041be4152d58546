#pragma once

#include <tensorrt/ndarray.h>

#include <string>
#include <unordered_map>

#include "backend/backend.h"
#include "formats/saved_weights.h"
#include "graph/graph.h"
#include "runtime/memory_budget.h"

namespace tensorrt {

/// Tells packings of one constant apart.
std::string FormOf(const Packing& packing);

/// Puts constants on devices while a program is prepared, once for each form that is asked for.
/// The constants must outlive it.
class WeightStore {
 public:
  /// Packing is skipped for what `saved` holds, whose checks are made for each array that is used.
  /// `kept` receives the packed arrays.
  explicit WeightStore(const SavedWeights* saved = nullptr, PackedWeights* kept = nullptr,
                       uint64_t memory_limit = UINT64_MAX)
      : saved_(saved), kept_(kept), budget_{memory_limit, [this] { return bytes_; }} {}
  WeightStore(const WeightStore&) = delete;
  WeightStore& operator=(const WeightStore&) = delete;

  /// In `constant.format`.
  NDArray Place(const Value& constant, DLDevice device);

  NDArray Pack(const Value& constant, DLDevice device, const Packing& packing,
               FunctionRef<void(void*)> fill);

  uint64_t Bytes() const { return bytes_; }

 private:
  NDArray FindOrMake(const Value& constant, DLDevice device, const std::string& form, int64_t bytes,
                     FunctionRef<NDArray()> make);

  const NDArray& Checked(const NDArray& array) const;

  const SavedWeights* saved_;
  PackedWeights* kept_;
  MemoryBudget budget_;
  std::unordered_map<std::string, NDArray> arrays_;
  uint64_t bytes_ = 0;
};

}  // namespace tensorrt
