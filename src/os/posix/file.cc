#include "os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace tensorrt::os {
namespace {

static_assert(sizeof(off_t) == 8, "32-bit systems need _FILE_OFFSET_BITS=64");

// macOS refuses more in one call.
constexpr size_t kMostBytes = INT_MAX;

bool Convert(const struct stat& from, FileStatus& to) {
  using enum FileStatus::Kind;
#ifdef __APPLE__
  const timespec& changed = from.st_mtimespec;
#else
  const timespec& changed = from.st_mtim;
#endif
  to = {.kind = S_ISREG(from.st_mode)   ? kRegular
                : S_ISDIR(from.st_mode) ? kFolder
                                        : kOther,
        .device = static_cast<uint64_t>(from.st_dev),
        .inode = from.st_ino,
        .bytes = static_cast<uint64_t>(from.st_size),
        .changed_ns = int64_t{changed.tv_sec} * 1'000'000'000 + changed.tv_nsec};
  return true;
}

}  // namespace

bool GetStatus(const std::string& path, FileStatus& status) {
  struct stat native {};
  return stat(path.c_str(), &native) == 0 && Convert(native, status);
}

bool GetStatus(int descriptor, FileStatus& status) {
  struct stat native {};
  return fstat(descriptor, &native) == 0 && Convert(native, status);
}

std::string RealPath(const std::string& path) {
  char real[PATH_MAX];
  return realpath(path.c_str(), real) != nullptr ? real : "";
}

int OpenToRead(const std::string& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int CreateToWrite(const std::string& path) {
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

int64_t ReadAt(int descriptor, uint64_t offset, void* data, size_t bytes) {
  return pread(descriptor, data, std::min(bytes, kMostBytes), static_cast<off_t>(offset));
}

int64_t Write(int descriptor, const void* data, size_t bytes) {
  return write(descriptor, data, std::min(bytes, kMostBytes));
}

bool Sync(int descriptor) { return fsync(descriptor) == 0; }
bool Close(int descriptor) { return close(descriptor) == 0; }

bool Rename(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

bool Remove(const std::string& path) { return unlink(path.c_str()) == 0; }
bool MakeFolder(const std::string& path) { return mkdir(path.c_str(), 0777) == 0; }

std::string MakePrivateFolder(const std::string& prefix) {
  std::string path = prefix + "XXXXXX";
  return mkdtemp(path.data()) != nullptr ? path : "";
}

const void* Map(int descriptor, uint64_t offset, size_t bytes) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, static_cast<off_t>(offset));
  return pages != MAP_FAILED ? pages : nullptr;
}

void Unmap(const void* pages, size_t bytes) { munmap(const_cast<void*>(pages), bytes); }
size_t MappingAlignment() { return sysconf(_SC_PAGESIZE); }

void Evict(const void* pages, size_t bytes) {
  madvise(const_cast<void*>(pages), bytes, MADV_DONTNEED);
}

}  // namespace tensorrt::os
