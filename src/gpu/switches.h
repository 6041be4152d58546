#pragma once

#include <cstdlib>
#include <string_view>

namespace tensorrt::gpu {

/// Code that no real device has run or timed yet needs a 1 in an environment variable.
inline bool IsSwitchedOn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace tensorrt::gpu
