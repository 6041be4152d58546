#include "gpu/tuning/disk_cache.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "os/path.h"

namespace tensorrt::gpu {
namespace {

// A file is this header, the whole key, and the blob. Its name is only a hash of the key.
struct Header {
  uint64_t magic = 0x31'4C'43'54'52'53'4E'54;  // "TNSRTCL1"
  uint64_t key_bytes = 0;
  uint64_t blob_bytes = 0;
  uint64_t blob_checksum = 0;

  bool operator==(const Header&) const = default;
};

// FNV-1a.
uint64_t Hash(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

Header HeaderFor(std::string_view key, std::string_view blob) {
  return {.key_bytes = key.size(), .blob_bytes = blob.size(), .blob_checksum = Hash(blob)};
}

// Removes the programs that were used longest ago. Tuning results are small, and dear to make.
void KeepWithinBound(const std::string& folder) {
  namespace fs = std::filesystem;
  constexpr uintmax_t kMostBytes = 256 << 20;
  constexpr size_t kHashDigits = 16;
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> programs;
  std::error_code error;
  for (fs::directory_iterator at(os::ToPath(folder), error), end; at != end; at.increment(error)) {
    const std::string name = os::ToText(at->path().filename());
    // The folder may hold the app's own files too.
    if (name.find_first_not_of("0123456789abcdef") != kHashDigits ||
        name.substr(kHashDigits) != ".program") {
      continue;
    }
    const uintmax_t bytes = at->file_size(error);
    if (!error) programs.emplace_back(at->last_write_time(error), bytes, at->path());
  }
  std::sort(programs.rbegin(), programs.rend());
  uintmax_t total = 0;
  for (const auto& [time, bytes, path] : programs) {
    if ((total += bytes) > kMostBytes) fs::remove(path, error);
  }
}

}  // namespace

DiskCache::DiskCache(std::string folder, std::string identity, PlanCache plan)
    : folder_(std::move(folder)), identity_(std::move(identity)), plan_(std::move(plan)) {}

std::optional<std::string> DiskCache::Load(std::string_view kind, std::string_view key) const {
  if (folder_.empty() && plan_.saved == nullptr) return std::nullopt;
  const std::string full_key = identity_ + std::string(key);
  std::optional<std::string> blob;
  if (plan_.saved != nullptr) {
    const auto found = plan_.saved->find({std::string(kind), full_key});
    if (found != plan_.saved->end()) blob = found->second;
  }
  if (!blob && !folder_.empty()) blob = LoadFile(kind, full_key);
  if (blob) Keep(kind, full_key, *blob);
  return blob;
}

void DiskCache::Keep(std::string_view kind, const std::string& full_key,
                     std::string_view blob) const {
  if (plan_.kept == nullptr) return;
  const std::lock_guard lock(kept_mutex_);
  (*plan_.kept)[{std::string(kind), full_key}] = blob;
}

std::optional<std::string> DiskCache::LoadFile(std::string_view kind,
                                               const std::string& full_key) const {
  try {
    const MappedFile file(PathOf(kind, full_key));
    const std::string_view bytes(reinterpret_cast<const char*>(file.Bytes().data()),
                                 file.Bytes().size());
    Header header;
    if (bytes.size() < sizeof header + full_key.size()) return std::nullopt;
    std::memcpy(&header, bytes.data(), sizeof header);
    if (bytes.substr(sizeof header, full_key.size()) != full_key) return std::nullopt;
    // The copy is what gets checked, since the file could still change.
    std::string blob(bytes.substr(sizeof header + full_key.size()));
    if (header != HeaderFor(full_key, blob)) return std::nullopt;
    std::error_code read_only;
    std::filesystem::last_write_time(os::ToPath(PathOf(kind, full_key)),
                                     std::filesystem::file_time_type::clock::now(), read_only);
    return blob;
  } catch (const Error&) {
    // An entry that cannot be read is missing.
  }
  return std::nullopt;
}

void DiskCache::Store(std::string_view kind, std::string_view key, std::string_view blob) const {
  const std::string full_key = identity_ + std::string(key);
  Keep(kind, full_key, blob);
  if (folder_.empty()) return;
  const Header header = HeaderFor(full_key, blob);
  std::error_code ignored;
  std::filesystem::create_directories(os::ToPath(folder_), ignored);
  try {
    AtomicFileWriter writer(PathOf(kind, full_key));
    writer.Write(&header, sizeof header);
    writer.Write(full_key.data(), full_key.size());
    writer.Write(blob.data(), blob.size());
    writer.Commit();
    if (kind != kTuningKind) KeepWithinBound(folder_);
  } catch (const Error&) {
    // A full or read-only disk only costs the next start some time.
  }
}

std::string DiskCache::PathOf(std::string_view kind, std::string_view key) const {
  return fmt::format("{}/{:016x}.{}", folder_, Hash(key), kind);
}

}  // namespace tensorrt::gpu
