#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "backend/plan_cache.h"

namespace tensorrt::gpu {

/// Keeps blobs for one device and driver in a folder, which threads and processes may share.
/// Trouble with the disk is never an error: a damaged entry reads as missing, and the next store
/// replaces it. A plan's entries come before the folder's.
class DiskCache {
 public:
  /// An empty `folder` keeps nothing on disk. `identity` names the device and its driver.
  DiskCache(std::string folder, std::string identity, PlanCache plan = {});

  bool Enabled() const { return !folder_.empty() || plan_.kept != nullptr; }

  /// `kind`, such as "tuning", ends the file's name. `key` is any text, of any length.
  std::optional<std::string> Load(std::string_view kind, std::string_view key) const;
  void Store(std::string_view kind, std::string_view key, std::string_view blob) const;

 private:
  std::optional<std::string> LoadFile(std::string_view kind, const std::string& full_key) const;
  void Keep(std::string_view kind, const std::string& full_key, std::string_view blob) const;
  std::string PathOf(std::string_view kind, std::string_view key) const;

  std::string folder_;
  std::string identity_;
  PlanCache plan_;
  mutable std::mutex kept_mutex_;
};

}  // namespace tensorrt::gpu
