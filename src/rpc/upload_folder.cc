#include "rpc/upload_folder.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "os/file.h"
#include "os/path.h"

namespace tensorrt::rpc {
namespace {

constexpr size_t kMaxFiles = 4096;
constexpr size_t kMaxNameBytes = 200;

void CheckName(const std::string& name) {
  const auto is_forbidden = [](unsigned char c) { return c < 0x20 || c == '\\'; };
  if (name.empty() || name.size() > kMaxNameBytes || name == "." || name == ".." ||
      name.find_first_of(os::kSeparators) != std::string::npos ||
      std::any_of(name.begin(), name.end(), is_forbidden)) {
    Fail(ErrorCode::kInvalidArgument, "an upload needs a plain file name of up to {} bytes, not {}",
         kMaxNameBytes, Quoted(name));
  }
}

}  // namespace

UploadFolder::UploadFolder(const std::string& parent, uint64_t max_bytes) : max_bytes_(max_bytes) {
  const std::string place = parent.empty() ? os::TemporaryPlace() : parent;
  path_ = os::MakePrivateFolder(place + "/tensorrt-rpc-");
  if (path_.empty()) {
    const std::string problem = std::generic_category().message(errno);
    Fail(ErrorCode::kIo, "cannot create a folder for uploads in {}: {}", Quoted(place), problem);
  }
}

UploadFolder::~UploadFolder() { os::RemoveFolder(path_); }

std::string UploadFolder::PathOf(const std::string& name) const {
  VersionOf(name);
  return fmt::format("{}/{}", path_, name);
}

uint64_t UploadFolder::VersionOf(const std::string& name) const {
  const auto file = files_.find(name);
  if (file == files_.end()) {
    Fail(ErrorCode::kNotFound, "no file named {} has been uploaded", Quoted(name));
  }
  return file->second.version;
}

void UploadFolder::Receive(const std::string& name, Channel& channel) {
  CheckName(name);
  const uint64_t bytes = channel.UnreadBytes();
  const auto replaced = files_.find(name);
  const uint64_t others = total_bytes_ - (replaced == files_.end() ? 0 : replaced->second.bytes);
  if (bytes > max_bytes_ - others) {
    Fail(ErrorCode::kLimitExceeded,
         "cannot store the {} bytes of {}: other uploads take {}, and the server allows {}", bytes,
         Quoted(name), others, max_bytes_);
  }
  if (replaced == files_.end() && files_.size() >= kMaxFiles) {
    Fail(ErrorCode::kLimitExceeded, "a client may upload at most {} files", kMaxFiles);
  }
  AtomicFileWriter file(fmt::format("{}/{}", path_, name));
  std::vector<std::byte> chunk(std::min(bytes, kChunkBytes));
  while (const size_t count = std::min(channel.UnreadBytes(), kChunkBytes)) {
    channel.Read(chunk.data(), count);
    file.Write(chunk.data(), count);
  }
  file.Commit();
  files_[name] = {bytes, ++last_version_};
  total_bytes_ = others + bytes;
}

void UploadFolder::Remove(const std::string& name) {
  os::Remove(PathOf(name));
  total_bytes_ -= files_[name].bytes;
  files_.erase(name);
}

}  // namespace tensorrt::rpc
