#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "formats/checksum.h"

namespace tensorrt::test {

template <typename T>
T& At(std::string& bytes, size_t offset) {
  return *reinterpret_cast<T*>(bytes.data() + offset);
}

/// Makes the checksums fit a changed plan, as docs/internals/plan-format.md defines them, as far as
/// its table stays inside the file.
inline void Reseal(std::string& plan) {
  const auto bytes = std::as_bytes(std::span(plan));
  if (plan.size() < 32) return;
  const size_t table = 32 * size_t{At<uint32_t>(plan, 12)};
  if (table > plan.size() - 32) return;
  for (size_t entry = 32; entry <= table; entry += 32) {
    const uint64_t offset = At<uint64_t>(plan, entry + 8);
    const uint64_t size = At<uint64_t>(plan, entry + 16);
    if (offset > plan.size() || size > plan.size() - offset) continue;
    At<uint32_t>(plan, entry + 28) = Crc32(bytes.subspan(offset, size));
  }
  At<uint32_t>(plan, 28) = Crc32(bytes.subspan(32, table), Crc32(bytes.first(28)));
}

}  // namespace tensorrt::test
