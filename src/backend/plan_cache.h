#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace tensorrt {

/// What a backend would keep in its cache folder, by kind and key. A key names device and driver.
using CacheEntries = std::map<std::pair<std::string, std::string>, std::string>;

/// The one kind that only chooses among the library's own kernels. Any other may be native code.
inline constexpr std::string_view kTuningKind = "tuning";

/// A backend's link to the cache entries in a plan.
struct PlanCache {
  std::shared_ptr<const CacheEntries> saved{};  ///< Looked up before the folder.
  CacheEntries* kept = nullptr;                 ///< Receives every entry that is used or made.
};

}  // namespace tensorrt
