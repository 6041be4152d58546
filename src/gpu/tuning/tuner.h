#pragma once

#include <tensorrt/options.h>

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/function_ref.h"
#include "gpu/tuning/disk_cache.h"

namespace tensorrt::gpu {

/// Finds the fastest variant of a kernel by measuring, within one backend's time budget, and
/// remembers it, on disk too. A `key` tells all that the speed depends on. Thread-safe.
class Tuner {
 public:
  /// Both arguments must outlive it.
  Tuner(const ExecutorOptions& options, const DiskCache& disk)
      : options_(options), disk_(disk), seconds_left_(options.tune_seconds) {}

  /// False if there is neither a budget nor a cache, so that callers need not make a key.
  bool IsActive() const { return options_.tune_seconds > 0 || disk_.Enabled(); }

  /// Reserves a share of the budget for `key`, and returns the variant that won before, if any.
  std::optional<std::string> Expect(const std::string& key);

  /// The fastest of `variants`, which start with the likeliest; the first if nothing is known.
  /// `measure` gives one's time, or infinity if it cannot run. Throws if the app cancels.
  size_t Choose(const std::string& key, std::span<const std::string> variants,
                FunctionRef<double(size_t)> measure);

 private:
  struct Result {
    std::string winner;
    bool is_final = false;  ///< Otherwise time ran out, and a later process may do better.
  };

  std::optional<Result> Recall(const std::string& key) const;

  const ExecutorOptions& options_;
  const DiskCache& disk_;

  std::mutex mutex_;
  double seconds_left_;
  std::unordered_set<std::string> expected_;
  std::unordered_map<std::string, Result> measured_;
};

}  // namespace tensorrt::gpu
