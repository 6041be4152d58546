#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tensorrt::gpu {

/// What kernels cannot throw, as they write it into their queue's buffer.
struct Fault {
  bool HasHappened() const { return has_bad_index != 0 || overflowed_node != 0; }

  int32_t has_bad_index = 0;
  int32_t extent = 0;
  int64_t index = 0;
  int32_t overflowed_node = 0;
  int32_t unused = 0;
};

/// The numbers by which one queue's faults name nodes.
class FaultNames {
 public:
  int NumberOf(const std::string& node);
  [[noreturn]] void Throw(const Fault& fault) const;

 private:
  std::map<std::string, int> numbers_;
};

}  // namespace tensorrt::gpu
