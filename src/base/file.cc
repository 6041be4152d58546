#include "base/file.h"

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "os/file.h"
#include "os/process.h"

namespace tensorrt {
namespace {

[[noreturn]] void FailWithErrno(std::string_view action, const std::string& path) {
  const int number = errno;
  Fail(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "cannot {} {}: {}", action,
       Quoted(path), std::generic_category().message(number));
}

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) os::Close(descriptor);
  }
};

uint64_t SizeOfRegularFile(int descriptor, const std::string& name) {
  os::FileStatus status;
  if (!os::GetStatus(descriptor, status)) FailWithErrno("read", name);
  if (status.kind != os::FileStatus::Kind::kRegular) {
    Fail(ErrorCode::kIo, "cannot read {}: it is {}", Quoted(name),
         status.kind == os::FileStatus::Kind::kFolder ? "a folder" : "not a regular file");
  }
  return status.bytes;
}

FileIdentity IdentityOf(const os::FileStatus& status, std::string path = {}) {
  return {std::move(path), status.device, status.inode, status.bytes, status.changed_ns};
}

size_t OffsetInPage(uint64_t position) { return position % os::MappingAlignment(); }

}  // namespace

bool FileIdentity::IsAt(const std::string& other_path) const {
  os::FileStatus other;
  return os::GetStatus(other_path, other) && device == other.device && inode == other.inode &&
         bytes == other.bytes && changed_ns == other.changed_ns;
}

FileIdentity IdentifyFile(const std::string& path) {
  os::FileStatus status;
  if (!os::GetStatus(path, status)) FailWithErrno("open", path);
  const std::string real = os::RealPath(path);
  return IdentityOf(status, real.empty() ? path : real);
}

FileIdentity IdentifyFile(int descriptor) {
  os::FileStatus status;
  if (!os::GetStatus(descriptor, status))
    FailWithErrno("read", fmt::format("descriptor {}", descriptor));
  return IdentityOf(status);
}

std::vector<std::string> PathsOf(const FileList& files) {
  std::vector<std::string> paths;
  for (const FileIdentity& file : files) {
    if (!file.path.empty()) paths.push_back(file.path);
  }
  return paths;
}

std::string FolderOf(const std::string& path) {
  return path.substr(0, path.find_last_of(os::kSeparators) + 1);
}

bool StaysBelow(std::string_view path) {
  constexpr size_t kNone = std::string_view::npos;
  const bool names_drive = os::kSystem == os::System::kWindows && path.find(':') != kNone;
  if (names_drive || path.find_first_of(os::kSeparators) == 0 || path.find('\0') != kNone)
    return false;
  for (size_t end = 0; end != kNone; path.remove_prefix(end + 1)) {
    end = path.find_first_of(os::kSeparators);
    if (path.substr(0, end) == "..") return false;
  }
  return true;
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  OpenFile file{os::OpenToRead(path_)};
  if (file.descriptor < 0) FailWithErrno("open", path_);
  size_ = SizeOfRegularFile(file.descriptor, path_);
  descriptor_ = std::exchange(file.descriptor, -1);
}

InputFile::~InputFile() { os::Close(descriptor_); }

void InputFile::Read(uint64_t offset, void* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const int64_t count =
        os::ReadAt(descriptor_, offset + done, static_cast<std::byte*>(data) + done, bytes - done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWithErrno("read", path_);
    if (count == 0) Fail(ErrorCode::kInvalidModel, "{} is cut short", Quoted(path_));
    done += static_cast<size_t>(count);
  }
}

MappedFile::MappedFile(const std::string& path) {
  const InputFile file(path);
  Map(file.Descriptor(), 0, file.Size(), path);
}

MappedFile::MappedFile(int descriptor, uint64_t offset, uint64_t bytes) {
  const std::string name = fmt::format("descriptor {}", descriptor);
  const uint64_t size = SizeOfRegularFile(descriptor, name);
  if (offset > size || bytes > size - offset) {
    Fail(ErrorCode::kInvalidArgument, "{} bytes at offset {} lie outside the file, which has {}",
         bytes, offset, size);
  }
  Map(descriptor, offset, bytes, name);
}

void MappedFile::Map(int descriptor, uint64_t offset, uint64_t bytes, const std::string& name) {
  if (bytes == 0) return;
  const size_t slack = OffsetInPage(offset);
  if (!std::in_range<size_t>(bytes + slack)) {
    Fail(ErrorCode::kLimitExceeded, "{} is larger than the address space", Quoted(name));
  }
  size_ = static_cast<size_t>(bytes);
  const void* pages = os::Map(descriptor, offset - slack, size_ + slack);
  if (pages == nullptr) FailWithErrno("map", name);
  data_ = static_cast<const std::byte*>(pages) + slack;
}

MappedFile::~MappedFile() {
  const size_t slack = OffsetInPage(reinterpret_cast<uintptr_t>(data_));
  if (data_ != nullptr) os::Unmap(data_ - slack, size_ + slack);
}

void MappedFile::Evict(std::span<const std::byte> part) const {
  const auto base = reinterpret_cast<uintptr_t>(data_);
  const auto begin = reinterpret_cast<uintptr_t>(part.data());
  // Advising any other memory like this would wipe it.
  if (part.empty() || begin < base || begin + part.size() > base + size_) return;
  const size_t slack = OffsetInPage(begin);
  os::Evict(part.data() - slack, part.size() + slack);
}

AtomicFileWriter::AtomicFileWriter(std::string path) : path_(std::move(path)) {
  static std::atomic<uint64_t> serial{0};
  do {
    temporary_path_ = fmt::format("{}.{}-{}.part", path_, os::ProcessId(), serial++);
    descriptor_ = os::CreateToWrite(temporary_path_);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) FailWithErrno("write", path_);
}

AtomicFileWriter::~AtomicFileWriter() {
  if (descriptor_ >= 0) os::Close(descriptor_);
  if (!temporary_path_.empty()) os::Remove(temporary_path_);
}

void AtomicFileWriter::Write(const void* data, size_t bytes) {
  const auto* next = static_cast<const std::byte*>(data);
  while (bytes > 0) {
    const int64_t written = os::Write(descriptor_, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) FailWithErrno("write", path_);
    next += written;
    bytes -= static_cast<size_t>(written);
  }
}

void AtomicFileWriter::Close() {
  if (!os::Sync(descriptor_) || !os::Close(std::exchange(descriptor_, -1))) {
    FailWithErrno("write", path_);
  }
}

void AtomicFileWriter::Commit() {
  if (descriptor_ >= 0) Close();
  if (!os::Rename(temporary_path_, path_)) FailWithErrno("write", path_);
  temporary_path_.clear();
}

}  // namespace tensorrt
