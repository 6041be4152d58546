#include "formats/plan_arrays.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "formats/checksum.h"

namespace tensorrt::plan {
namespace {

// Passes and kernels look at the values of small constants, so those are checked at once.
constexpr size_t kMaxEagerBytes = 1 << 16;

struct StoredArray {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t hash = 0;

  static auto Fields(auto& self) { return std::tie(self.offset, self.bytes, self.hash); }
};

struct StoredArrays {
  std::string tag;
  std::vector<StoredArray> arrays{};

  static auto Fields(auto& self) { return std::tie(self.tag, self.arrays); }
};

std::optional<std::vector<StoredArray>> FindHashes(const Container& container,
                                                   std::string_view tag) {
  const std::optional<Bytes> section = container.Find(kHashesTag);
  std::vector<StoredArrays> lists;
  if (section) Decoder(*section).Get(lists);
  for (StoredArrays& list : lists) {
    if (list.tag == tag) return std::move(list.arrays);
  }
  return std::nullopt;
}

// Each array reaches to the next.
std::vector<StoredArray> CutAt(std::vector<int64_t> offsets, int64_t end) {
  std::erase_if(offsets, [end](int64_t offset) { return offset < 0 || offset > end; });
  offsets.push_back(end);
  std::sort(offsets.begin(), offsets.end());
  std::vector<StoredArray> arrays;
  for (size_t i = 1; i < offsets.size(); ++i) {
    if (offsets[i] > offsets[i - 1])
      arrays.push_back({offsets[i - 1], offsets[i] - offsets[i - 1]});
  }
  return arrays;
}

[[noreturn]] void FailAsMisplaced(int64_t offset, int64_t bytes) {
  Fail(ErrorCode::kInvalidModel, "an array of {} bytes at offset {} is misplaced", bytes, offset);
}

NDArray InPlace(Bytes bytes, std::shared_ptr<const void> owner) {
  return NDArray::Wrap(ByteRange(const_cast<std::byte*>(bytes.data()), kHost, 0, std::ssize(bytes)),
                       std::const_pointer_cast<void>(owner));
}

// Returns the hash of the copy, each piece of which it reads while that is still in the cache.
uint64_t CopyAndHash(Bytes from, const MappedFile* file, std::byte* to) {
  constexpr size_t kPieceBytes = 1 << 19;
  return HashOfPieces([&](auto add) {
    for (size_t done = 0; done < from.size(); done += kPieceBytes) {
      const Bytes piece = from.subspan(done, std::min(kPieceBytes, from.size() - done));
      std::memcpy(to + done, piece.data(), piece.size());
      add({to + done, piece.size()});
      if (file != nullptr && piece.size() > kMaxEagerBytes) file->Evict(piece);
    }
  });
}

}  // namespace

Section WriteHashes(std::span<const Section> sections, Encoder& content) {
  std::vector<StoredArrays> lists;
  for (const Section& section : sections) {
    if ((section.flags & kBulk) == 0) continue;
    StoredArrays& list = lists.emplace_back(StoredArrays{std::string(section.tag)});
    for (const auto& [offset, bytes] : section.pieces) {
      list.arrays.push_back(
          {static_cast<int64_t>(offset), std::ssize(bytes), static_cast<int64_t>(HashOf(bytes))});
    }
  }
  content.Put(lists);
  Section section{kHashesTag};
  section.Append(content.Content());
  return section;
}

BulkSection::BulkSection(const Container& container, std::string_view tag,
                         std::vector<int64_t> offsets, const Holder& holder,
                         PendingChecks& pending) {
  const Bytes content = container.Get(tag);
  const std::optional<std::vector<StoredArray>> hashed = FindHashes(container, tag);
  if (!hashed) container.Verify(tag);
  // An owner may be a deleter around a null pointer, so only its count tells whether there is one.
  const bool stays =
      holder.owner.use_count() > 0 && reinterpret_cast<uintptr_t>(content.data()) % kAlignment == 0;

  int64_t end = 0;
  for (const StoredArray& stored :
       hashed ? *hashed : CutAt(std::move(offsets), std::ssize(content))) {
    if (stored.offset < end || stored.offset % kAlignment != 0 || stored.bytes <= 0 ||
        stored.bytes > std::ssize(content) - stored.offset) {
      FailAsMisplaced(stored.offset, stored.bytes);
    }
    end = stored.offset + stored.bytes;
    const Bytes bytes = content.subspan(stored.offset, stored.bytes);
    const auto hash = static_cast<uint64_t>(stored.hash);
    NDArray& array = bytes_[stored.offset];
    if (stays) {
      array = InPlace(bytes, holder.owner);
      if (hashed) pending.Add(tag, array, hash);
      if (bytes.size() <= kMaxEagerBytes) pending.Check(array);
    } else {
      array = HostArray({stored.bytes}, DType::kUInt8);
      if (CopyAndHash(bytes, holder.file, Elements<std::byte>(array).data()) != hash && hashed)
        FailAsDamaged(tag);
    }
  }
}

NDArray BulkSection::ArrayAt(int64_t offset, Extents shape, DType dtype) const {
  const int64_t bytes = CheckedMul(ElementCount(shape), SizeOf(dtype));
  if (bytes == 0) return HostArray(std::move(shape), dtype);
  const auto found = bytes_.find(offset);
  if (found == bytes_.end() || std::cmp_greater(bytes, found->second.ByteSize()))
    FailAsMisplaced(offset, bytes);
  return found->second.CreateView(std::move(shape), ToDLDataType(dtype));
}

const void* BulkSection::AddressOf(int64_t offset) const {
  const auto found = bytes_.find(offset);
  return found != bytes_.end() ? found->second.GetNativePtr() : nullptr;
}

}  // namespace tensorrt::plan
