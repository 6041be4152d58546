#include "formats/saved_weights.h"

#include "device/host_array.h"
#include "formats/checksum.h"
#include "formats/plan_container.h"

namespace tensorrt {

void PendingChecks::Add(std::string_view section, const NDArray& bytes, uint64_t hash) {
  Range& range = *(ranges_[bytes.GetNativePtr()] = std::make_shared<Range>());
  range.section = section;
  range.bytes = bytes;
  range.hash = hash;
}

void PendingChecks::Check(const NDArray& array) const {
  if (const auto found = ranges_.find(array.GetNativePtr()); found != ranges_.end())
    found->second->Check();
}

void PendingChecks::CheckAll() const {
  for (const auto& [start, range] : ranges_) range->Check();
}

void PendingChecks::Range::Check() const {
  if (has_passed) return;
  if (HashOf(Elements<const std::byte>(bytes)) != hash) plan::FailAsDamaged(section);
  has_passed = true;
}

}  // namespace tensorrt
