#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <tensorrt/ndarray.h>

// What a plan gives an executor beside its graph.

namespace tensorrt {

/// Host arrays that kernels packed. The key is the address of a constant's data and a description
/// of the packing, which together determine the content.
using PackedWeights = std::map<std::pair<const void*, std::string>, NDArray>;

/// Checksums of arrays that are used where they lie in a plan. Each is compared when its array is
/// first needed, so that the others are never read. Checking is thread-safe.
class PendingChecks {
 public:
  /// `section` is a string literal.
  void Add(std::string_view section, const NDArray& bytes, uint64_t hash);

  /// Throws if `array` starts one of the ranges, and that is damaged.
  void Check(const NDArray& array) const;
  void CheckAll() const;

 private:
  struct Range {
    std::string_view section;
    NDArray bytes;
    uint64_t hash = 0;
    mutable std::atomic<bool> has_passed = false;

    void Check() const;
  };

  std::map<const void*, std::shared_ptr<Range>> ranges_;
};

struct SavedWeights {
  PackedWeights packed{};
  PendingChecks pending{};  ///< Of the graph's constants and of `packed`.
};

}  // namespace tensorrt
