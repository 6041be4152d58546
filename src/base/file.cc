#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "base/error.h"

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
    if (descriptor >= 0) close(descriptor);
  }
};

uint64_t SizeOfRegularFile(int descriptor, const std::string& name) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) FailWithErrno("read", name);
  if (!S_ISREG(status.st_mode)) {
    Fail(ErrorCode::kIo, "cannot read {}: it is {}", Quoted(name),
         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  return status.st_size;
}

FileIdentity IdentityOf(const struct stat& status, std::string path = {}) {
  return {std::move(path), status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
          int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec};
}

size_t OffsetInPage(uint64_t position) { return position % sysconf(_SC_PAGESIZE); }

}  // namespace

bool FileIdentity::IsAt(const std::string& other_path) const {
  struct stat status {};
  if (stat(other_path.c_str(), &status) != 0) return false;
  const FileIdentity other = IdentityOf(status);
  return device == other.device && inode == other.inode && bytes == other.bytes &&
         changed_ns == other.changed_ns;
}

FileIdentity IdentifyFile(const std::string& path) {
  struct stat status {};
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  if (stat(path.c_str(), &status) != 0) FailWithErrno("open", path);
  return IdentityOf(status, real ? real.get() : path);
}

FileIdentity IdentifyFile(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0)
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

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  OpenFile file{open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (file.descriptor < 0) FailWithErrno("open", path_);
  size_ = SizeOfRegularFile(file.descriptor, path_);
  descriptor_ = std::exchange(file.descriptor, -1);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::Read(uint64_t offset, void* data, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor_, static_cast<std::byte*>(data) + done, bytes - done,
                                static_cast<off_t>(offset + done));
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
  void* pages = mmap(nullptr, size_ + slack, PROT_READ, MAP_PRIVATE, descriptor,
                     static_cast<off_t>(offset - slack));
  if (pages == MAP_FAILED) FailWithErrno("map", name);
  data_ = static_cast<const std::byte*>(pages) + slack;
}

MappedFile::~MappedFile() {
  const size_t slack = OffsetInPage(reinterpret_cast<uintptr_t>(data_));
  if (data_ != nullptr) munmap(const_cast<std::byte*>(data_) - slack, size_ + slack);
}

void MappedFile::Evict(std::span<const std::byte> part) const {
  const auto base = reinterpret_cast<uintptr_t>(data_);
  const auto begin = reinterpret_cast<uintptr_t>(part.data());
  // Advising any other memory like this would wipe it.
  if (part.empty() || begin < base || begin + part.size() > base + size_) return;
  const size_t slack = OffsetInPage(begin);
  madvise(const_cast<std::byte*>(part.data()) - slack, part.size() + slack, MADV_DONTNEED);
}

AtomicFileWriter::AtomicFileWriter(std::string path) : path_(std::move(path)) {
  static std::atomic<uint64_t> serial{0};
  do {
    temporary_path_ = fmt::format("{}.{}-{}.part", path_, getpid(), serial++);
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) FailWithErrno("write", path_);
}

AtomicFileWriter::~AtomicFileWriter() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFileWriter::Write(const void* data, size_t bytes) {
  const auto* next = static_cast<const std::byte*>(data);
  while (bytes > 0) {
    const ssize_t written = write(descriptor_, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) FailWithErrno("write", path_);
    next += written;
    bytes -= static_cast<size_t>(written);
  }
}

void AtomicFileWriter::Close() {
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) {
    FailWithErrno("write", path_);
  }
}

void AtomicFileWriter::Commit() {
  if (descriptor_ >= 0) Close();
  if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0) FailWithErrno("write", path_);
  temporary_path_.clear();
}

}  // namespace tensorrt
