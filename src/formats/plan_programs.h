#pragma once

#include <string_view>

#include "backend/plan_cache.h"
#include "formats/plan_container.h"
#include "formats/plan_encoding.h"

// The section of a plan that holds a device's program binaries and tuning results.

namespace tensorrt::plan {

inline constexpr std::string_view kProgramsTag = "PROG";

/// The section points into `content`.
Section WritePrograms(const CacheEntries& entries, Encoder& content);

/// Empty if the plan has none.
CacheEntries ReadPrograms(const Container& container);

}  // namespace tensorrt::plan
