#pragma once

#include <map>

#include "base/file.h"
#include "formats/plan_encoding.h"
#include "formats/saved_weights.h"

// The arrays in a plan's bulk sections, and the section that holds their checksums.

namespace tensorrt::plan {

inline constexpr std::string_view kHashesTag = "SUMS";

/// Lists the arrays of those `sections` that are bulk. The result points into `content`.
Section WriteHashes(std::span<const Section> sections, Encoder& content);

/// Who holds the bytes of a plan that is being read.
struct Holder {
  /// Keeps them alive and unchanged, so that aligned arrays can stay there. Without it, all are
  /// copied.
  std::shared_ptr<const void> owner{};
  const MappedFile* file = nullptr;  ///< If set, its pages are evicted once copied.
};

/// The arrays of one bulk section. Each is checked as it is copied, or else is added to `pending`.
class BulkSection {
 public:
  /// `tag` is a string literal. `offsets` are where arrays start, in any order.
  BulkSection(const Container& container, std::string_view tag, std::vector<int64_t> offsets,
              const Holder& holder, PendingChecks& pending);

  /// Arrays at one offset share their memory.
  NDArray ArrayAt(int64_t offset, Extents shape, DType dtype) const;

  /// Where the array at `offset` now lies; null if there is none.
  const void* AddressOf(int64_t offset) const;

 private:
  std::map<int64_t, NDArray> bytes_;  ///< By offset.
};

}  // namespace tensorrt::plan
