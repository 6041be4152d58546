#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tensorrt {

/// A file as it was when it was read, which can be known again under any of its names.
struct FileIdentity {
  std::string path;  ///< Absolute; empty for a descriptor.
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t bytes = 0;
  int64_t changed_ns = 0;  ///< Tells it from a later file that is given the same inode.

  bool IsAt(const std::string& other_path) const;
};

using FileList = std::vector<FileIdentity>;

/// Throws, naming the path and the cause, if there is no such file.
FileIdentity IdentifyFile(const std::string& path);
FileIdentity IdentifyFile(int descriptor);

std::vector<std::string> PathsOf(const FileList& files);

/// Up to and with the last separator, and so empty for a bare name.
std::string FolderOf(const std::string& path);

/// Whether `path`, links aside, names something inside the folder that it is relative to.
bool StaysBelow(std::string_view path);

/// A regular file, read at any offset.
class InputFile {
 public:
  /// Throws, naming the path and the cause, unless it is a readable regular file.
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  int Descriptor() const { return descriptor_; }
  uint64_t Size() const { return size_; }

  /// Throws if the file ends before all the bytes are read.
  void Read(uint64_t offset, void* data, size_t bytes) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

/// A file or a part of one, mapped read-only.
class MappedFile {
 public:
  /// Throws, naming the path and the cause, unless it is a readable regular file.
  explicit MappedFile(const std::string& path);
  MappedFile(int descriptor, uint64_t offset, uint64_t bytes);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> Bytes() const { return {data_, size_}; }

  /// Lets the system drop the pages of `part` from resident memory. They stay readable.
  void Evict(std::span<const std::byte> part) const;

 private:
  void Map(int descriptor, uint64_t offset, uint64_t bytes, const std::string& name);

  const std::byte* data_ = nullptr;
  size_t size_ = 0;
};

/// Writes a file so that readers see either the old content or all of the new.
class AtomicFileWriter {
 public:
  explicit AtomicFileWriter(std::string path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;

  /// Discards what was written, unless it was committed.
  ~AtomicFileWriter();

  void Write(const void* data, size_t bytes);

  /// Ends the writing, so that `Commit` has only to rename. It then needs no room on the disk.
  void Close();
  void Commit();

 private:
  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

}  // namespace tensorrt
