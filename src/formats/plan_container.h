#pragma once

#include <tensorrt/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "base/extents.h"

// The outside of a plan file: a table of sections whose content is their owners' business.
// docs/internals/plan-format.md specifies it.

namespace tensorrt::plan {

using Bytes = std::span<const std::byte>;

/// Of sections, and of the arrays in them.
inline constexpr size_t kAlignment = 64;

enum SectionFlags : uint32_t {
  kRequired = 1,  ///< A reader that does not know the section must refuse the file.
  kBulk = 2,      ///< Holds only arrays' elements, which their reader checks.
};

/// A section to write. It does not own its bytes.
struct Section {
  std::string_view tag;  ///< Four characters.
  uint32_t flags = 0;
  std::vector<std::pair<uint64_t, Bytes>> pieces{};  ///< With their offsets. None is empty.
  uint64_t size = 0;

  /// Returns the aligned offset that `bytes` get.
  uint64_t Append(Bytes bytes);
};

/// Atomically.
void WriteSections(const std::string& path, std::span<const Section> sections);

bool IsPlan(Bytes file);

[[noreturn]] void FailAsDamaged(std::string_view tag);

/// The sections of a plan in memory, which must outlive it. All but the bulk ones are checked.
class Container {
 public:
  /// `known_tags` are the sections that the caller understands.
  Container(Bytes file, std::span<const std::string_view> known_tags);

  std::optional<Bytes> Find(std::string_view tag) const;

  /// Throws if the section is missing.
  Bytes Get(std::string_view tag) const;

  /// Throws unless the whole section has the checksum that the table gives.
  void Verify(std::string_view tag) const;

 private:
  struct Found {
    Bytes content;
    uint32_t checksum;
  };

  std::map<std::string, Found, std::less<>> sections_;
};

}  // namespace tensorrt::plan
