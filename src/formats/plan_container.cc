#include "formats/plan_container.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "formats/checksum.h"

namespace tensorrt::plan {
namespace {

static_assert(std::endian::native == std::endian::little, "files are used in place");

// As in PNG, the mark does not survive a transfer as text.
constexpr std::array<char, 8> kMagic{'\x89', 'T', 'P', 'L', 'A', 'N', '\r', '\n'};
constexpr uint32_t kVersion = 1;
constexpr uint32_t kMaxSections = 1024;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t section_count = 0;
  uint64_t file_bytes = 0;
  uint32_t reserved = 0;
  uint32_t checksum = 0;  // Of the fields above, and then the table.
};

struct Entry {
  std::array<char, 4> tag{};
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t reserved = 0;
  uint32_t checksum = 0;
};
static_assert(sizeof(Header) == 32 && sizeof(Entry) == 32);

uint32_t ChecksumOf(const Header& header, std::span<const Entry> table) {
  const Bytes fields = std::as_bytes(std::span(&header, 1)).first(offsetof(Header, checksum));
  return Crc32(std::as_bytes(table), Crc32(fields));
}

Bytes PaddingAfter(uint64_t size) {
  static constexpr std::byte kZeros[kAlignment] = {};
  return {kZeros, static_cast<size_t>(-size % kAlignment)};
}

void ForEachPart(const Section& section, FunctionRef<void(Bytes)> visit) {
  uint64_t end = 0;
  for (const auto& [offset, piece] : section.pieces) {
    visit(PaddingAfter(end));
    visit(piece);
    end = offset + piece.size();
  }
}

void CheckLength(Bytes file, uint64_t needed) {
  if (file.size() >= needed) return;
  Fail(ErrorCode::kInvalidModel, "the plan is cut short: it has {} bytes and needs {}", file.size(),
       needed);
}

std::vector<Entry> ReadTable(Bytes file) {
  Header header;
  CheckLength(file, sizeof header);
  std::memcpy(&header, file.data(), sizeof header);
  if (header.version > kVersion) {
    Fail(ErrorCode::kUnsupported,
         "the plan has format version {}, but this library reads up to version {}; update the "
         "library, or compile the model again with this one",
         header.version, kVersion);
  }
  if (header.version == 0 || header.section_count == 0 || header.section_count > kMaxSections) {
    Fail(ErrorCode::kInvalidModel, "the plan's header is damaged");
  }
  std::vector<Entry> table(header.section_count);
  CheckLength(file, sizeof header + table.size() * sizeof(Entry));
  std::memcpy(table.data(), file.data() + sizeof header, table.size() * sizeof(Entry));
  if (ChecksumOf(header, table) != header.checksum) {
    Fail(ErrorCode::kInvalidModel, "the plan's header is damaged: its checksum differs");
  }
  CheckLength(file, header.file_bytes);

  uint64_t end = sizeof header + table.size() * sizeof(Entry);
  for (const Entry& entry : table) {
    if (entry.offset < end || entry.offset % kAlignment != 0 || entry.offset > header.file_bytes ||
        entry.size > header.file_bytes - entry.offset) {
      Fail(ErrorCode::kInvalidModel, "the plan's section {} is misplaced",
           Quoted({entry.tag.data(), entry.tag.size()}));
    }
    end = entry.offset + entry.size;
  }
  return table;
}

}  // namespace

uint64_t Section::Append(Bytes bytes) {
  if (bytes.empty()) return 0;
  const uint64_t offset = size + PaddingAfter(size).size();
  pieces.emplace_back(offset, bytes);
  size = offset + bytes.size();
  return offset;
}

void WriteSections(const std::string& path, std::span<const Section> sections) {
  Header header{.section_count = static_cast<uint32_t>(sections.size())};
  std::vector<Entry> table;
  const uint64_t table_end = sizeof header + sections.size() * sizeof(Entry);
  header.file_bytes = table_end;
  for (const Section& section : sections) {
    Entry& entry = table.emplace_back(Entry{.flags = section.flags, .size = section.size});
    section.tag.copy(entry.tag.data(), entry.tag.size());
    entry.offset = header.file_bytes + PaddingAfter(header.file_bytes).size();
    ForEachPart(section, [&](Bytes part) { entry.checksum = Crc32(part, entry.checksum); });
    header.file_bytes = entry.offset + entry.size;
  }
  header.checksum = ChecksumOf(header, table);

  AtomicFileWriter file(path);
  file.Write(&header, sizeof header);
  file.Write(table.data(), table.size() * sizeof(Entry));
  Bytes padding = PaddingAfter(table_end);
  for (const Section& section : sections) {
    file.Write(padding.data(), padding.size());
    ForEachPart(section, [&](Bytes part) { file.Write(part.data(), part.size()); });
    padding = PaddingAfter(section.size);
  }
  file.Commit();
}

bool IsPlan(Bytes file) {
  return file.size() >= kMagic.size() && std::memcmp(file.data(), &kMagic, kMagic.size()) == 0;
}

void FailAsDamaged(std::string_view tag) {
  Fail(ErrorCode::kInvalidModel, "the plan's section {} is damaged: its checksum differs",
       Quoted(tag));
}

Container::Container(Bytes file, std::span<const std::string_view> known_tags) {
  for (const Entry& entry : ReadTable(file)) {
    const std::string tag(entry.tag.data(), entry.tag.size());
    if (std::find(known_tags.begin(), known_tags.end(), tag) == known_tags.end()) {
      if ((entry.flags & kRequired) == 0) continue;
      Fail(ErrorCode::kUnsupported, "the plan needs a newer library, which knows the section {}",
           Quoted(tag));
    }
    if (Find(tag)) Fail(ErrorCode::kInvalidModel, "the plan has two sections {}", Quoted(tag));
    sections_[tag] = {file.subspan(entry.offset, entry.size), entry.checksum};
    if ((entry.flags & kBulk) == 0) Verify(tag);
  }
}

std::optional<Bytes> Container::Find(std::string_view tag) const {
  const auto found = sections_.find(tag);
  return found != sections_.end() ? std::optional(found->second.content) : std::nullopt;
}

Bytes Container::Get(std::string_view tag) const {
  if (const std::optional<Bytes> content = Find(tag)) return *content;
  Fail(ErrorCode::kInvalidModel, "the plan has no section {}", Quoted(tag));
}

void Container::Verify(std::string_view tag) const {
  const uint32_t checksum = Crc32(Get(tag));
  if (checksum != sections_.find(tag)->second.checksum) FailAsDamaged(tag);
}

}  // namespace tensorrt::plan
