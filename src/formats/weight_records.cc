#include "formats/weight_records.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/file.h"

namespace tensorrt::weights {
namespace {

void CheckRecord(const Record& record, int64_t start, int64_t end) {
  const bool is_plausible = std::ssize(record.shape) <= kMaxRank &&
                            std::ranges::none_of(record.shape, [](int64_t n) { return n < 0; });
  if (!is_plausible) Fail(ErrorCode::kInvalidModel, "its shape is negative or has too many axes");
  const DType stored = record.is_narrowed ? DType::kBFloat16 : record.dtype;
  if (CheckedMul(ElementCount(record.shape), SizeOf(stored)) != record.bytes) {
    Fail(ErrorCode::kInvalidModel, "{}{} does not take {} bytes", NameOf(stored),
         ToString(record.shape), record.bytes);
  }
  if (record.offset < start || record.bytes > end - record.offset) {
    Fail(ErrorCode::kInvalidModel,
         "its {} bytes at offset {} overlap others or pass the file's end", record.bytes,
         record.offset);
  }
}

// From bfloat16 to float32, in place: the writes never overtake the reads.
void WidenSecondHalf(std::span<std::byte> bytes) {
  const std::byte* narrow = bytes.data() + bytes.size() / 2;
  for (size_t i = 0; i < bytes.size() / 4; ++i) {
    uint16_t half = 0;
    std::memcpy(&half, narrow + 2 * i, sizeof half);
    const uint32_t bits = uint32_t{half} << 16;
    std::memcpy(bytes.data() + 4 * i, &bits, sizeof bits);
  }
}

}  // namespace

void CheckShardPath(const std::string& path) {
  if (!StaysBelow(path)) {
    Fail(ErrorCode::kInvalidModel, "the shard {} is outside the index's folder", Quoted(path));
  }
}

std::vector<const Record*> InFileOrder(const Shard& shard) {
  std::vector<const Record*> ordered;
  for (const Record& record : shard.records) ordered.push_back(&record);
  std::ranges::sort(ordered, {}, [](const Record* r) { return std::pair(r->offset, r->bytes); });
  return ordered;
}

void CheckRecords(std::span<const Shard> shards) {
  std::set<std::string_view> names;
  std::set<std::string_view> files;
  for (const Shard& shard : shards) {
    // Shards with equal content may be links to one file, so only the names must differ.
    if (!files.insert(std::string_view(shard.path).substr(FolderOf(shard.path).size())).second) {
      Fail(ErrorCode::kInvalidModel, "two shards have the file name of {}", Quoted(shard.path));
    }
    int64_t start = 0;
    for (const Record* record : InFileOrder(shard)) {
      try {
        if (!names.insert(record->name).second) Fail(ErrorCode::kInvalidModel, "it occurs twice");
        CheckRecord(*record, start, shard.bytes);
      } catch (const Error&) {
        RethrowWithContext("tensor " + Quoted(record->name));
      }
      start = record->offset + record->bytes;
    }
  }
}

void DecodeInPlace(std::span<std::byte> bytes, DType dtype, bool is_narrowed) {
  if (is_narrowed) WidenSecondHalf(bytes);
  if (dtype == DType::kBool) {
    for (std::byte& value : bytes) value = std::byte{value != std::byte{0}};
  }
}

}  // namespace tensorrt::weights
