#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "os/system.h"

// Paths are UTF-8, and descriptors are the C library's, which no child process inherits. A function
// that fails returns false, -1, null or an empty string, and sets errno.

namespace tensorrt::os {

/// What may end the name of a folder or a drive.
inline constexpr std::string_view kSeparators = kSystem == System::kWindows ? "/\\:" : "/";

struct FileStatus {
  enum class Kind { kRegular, kFolder, kOther } kind = Kind::kOther;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t bytes = 0;
  int64_t changed_ns = 0;
};

bool GetStatus(const std::string& path, FileStatus& status);
bool GetStatus(int descriptor, FileStatus& status);

/// Absolute, without links, and with forward slashes.
std::string RealPath(const std::string& path);

/// Never waits for the writer of a pipe.
int OpenToRead(const std::string& path);

/// Fails with EEXIST if the name is taken.
int CreateToWrite(const std::string& path);

/// These return how many of the bytes they have moved.
int64_t ReadAt(int descriptor, uint64_t offset, void* data, size_t bytes);
int64_t Write(int descriptor, const void* data, size_t bytes);

/// Returns once what was written is on the disk.
bool Sync(int descriptor);
bool Close(int descriptor);

/// In one step, so that `to` is at every moment either the old file or the new.
bool Rename(const std::string& from, const std::string& to);
bool Remove(const std::string& path);
bool MakeFolder(const std::string& path);

/// Makes a folder that only this user can enter, and returns its path: `prefix` and a few letters.
std::string MakePrivateFolder(const std::string& prefix);

/// Maps read-only, from an `offset` that is a multiple of `MappingAlignment`.
const void* Map(int descriptor, uint64_t offset, size_t bytes);
void Unmap(const void* pages, size_t bytes);
size_t MappingAlignment();

/// Lets the system drop pages of a mapped file from resident memory. They stay readable.
void Evict(const void* pages, size_t bytes);

}  // namespace tensorrt::os
