#include "os/file.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "os/windows/win32.h"

// After windows.h.
#include <sddl.h>

namespace tensorrt::os {
namespace {

constexpr size_t kMostBytes = size_t{1} << 30;

int ToErrno(DWORD error) {
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
      return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
      return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
      return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
      return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
      return ENOMEM;
    case ERROR_INVALID_HANDLE:
      return EBADF;
    default:
      return EIO;
  }
}

bool Check(bool succeeded) {
  if (!succeeded) errno = ToErrno(GetLastError());
  return succeeded;
}

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

// Others may still rename, replace and remove the file, as on other systems. It may be a folder.
Handle Open(const std::string& path, DWORD access, DWORD disposition = OPEN_EXISTING) {
  HANDLE file = CreateFileW(NativePath(path).c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return {Check(file != INVALID_HANDLE_VALUE) ? file : nullptr, CloseHandle};
}

int ToDescriptor(Handle file) {
  if (!file) return -1;
  const int descriptor = _open_osfhandle(reinterpret_cast<intptr_t>(file.get()), _O_NOINHERIT);
  if (descriptor >= 0) static_cast<void>(file.release());
  return descriptor;
}

HANDLE HandleOf(int descriptor) {
  return descriptor < 0 ? INVALID_HANDLE_VALUE
                        : reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
}

uint64_t Join(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

bool StatusOf(HANDLE file, FileStatus& status) {
  using enum FileStatus::Kind;
  constexpr int64_t kTicksBefore1970 = 116'444'736'000'000'000;
  status = {};
  if (const DWORD type = GetFileType(file); type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE) {
    return true;
  }
  BY_HANDLE_FILE_INFORMATION info;
  if (!Check(GetFileInformationByHandle(file, &info))) return false;
  const FILETIME& changed = info.ftLastWriteTime;
  status = {(info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? kFolder : kRegular,
            info.dwVolumeSerialNumber, Join(info.nFileIndexHigh, info.nFileIndexLow),
            Join(info.nFileSizeHigh, info.nFileSizeLow),
            static_cast<int64_t>(
                (Join(changed.dwHighDateTime, changed.dwLowDateTime) - kTicksBefore1970) * 100)};
  return true;
}

// Unlike MoveFileEx, this replaces a file that is open. It needs NTFS and Windows 10.
bool RenameOverOpenFile(const std::string& from, const std::wstring& to) {
  constexpr auto kRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceAsPosixDoes = 3;
  const size_t name_bytes = to.size() * sizeof(wchar_t);
  std::vector<std::byte> request(sizeof(FILE_RENAME_INFO) + name_bytes);
  std::memcpy(request.data(), &kReplaceAsPosixDoes, sizeof(DWORD));
  std::memcpy(&request[offsetof(FILE_RENAME_INFO, FileName)], to.data(), name_bytes);
  reinterpret_cast<FILE_RENAME_INFO*>(request.data())->FileNameLength = name_bytes;
  const Handle file = Open(from, DELETE);
  return file &&
         SetFileInformationByHandle(file.get(), kRenameInfoEx, request.data(), request.size());
}

}  // namespace

bool GetStatus(const std::string& path, FileStatus& status) {
  const Handle file = Open(path, FILE_READ_ATTRIBUTES);
  return file && StatusOf(file.get(), status);
}

bool GetStatus(int descriptor, FileStatus& status) {
  return StatusOf(HandleOf(descriptor), status);
}

std::string RealPath(const std::string& path) {
  const Handle file = Open(path, FILE_READ_ATTRIBUTES);
  if (!file) return {};
  std::wstring wide = FilledBy(
      [&](wchar_t* to, DWORD room) { return GetFinalPathNameByHandleW(file.get(), to, room, 0); });
  // Some virtual drives cannot answer, and have no links either.
  std::string real = ToUtf8(wide.empty() ? NativePath(path) : wide);
  std::ranges::replace(real, '\\', '/');
  if (real.starts_with("//?/UNC/")) return "//" + real.substr(8);
  return real.starts_with("//?/") ? real.substr(4) : real;
}

int OpenToRead(const std::string& path) { return ToDescriptor(Open(path, GENERIC_READ)); }

int CreateToWrite(const std::string& path) {
  return ToDescriptor(Open(path, GENERIC_WRITE, CREATE_NEW));
}

int64_t ReadAt(int descriptor, uint64_t offset, void* data, size_t bytes) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  const bool has_read =
      ReadFile(HandleOf(descriptor), data, std::min(bytes, kMostBytes), &count, &position);
  return Check(has_read || GetLastError() == ERROR_HANDLE_EOF) ? int64_t{count} : -1;
}

int64_t Write(int descriptor, const void* data, size_t bytes) {
  DWORD count = 0;
  return Check(WriteFile(HandleOf(descriptor), data, std::min(bytes, kMostBytes), &count, nullptr))
             ? int64_t{count}
             : -1;
}

bool Sync(int descriptor) { return Check(FlushFileBuffers(HandleOf(descriptor))); }
bool Close(int descriptor) { return _close(descriptor) == 0; }

bool Rename(const std::string& from, const std::string& to) {
  const std::wstring target = NativePath(to);
  return RenameOverOpenFile(from, target) ||
         Check(MoveFileExW(NativePath(from).c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING));
}

bool Remove(const std::string& path) { return Check(DeleteFileW(NativePath(path).c_str())); }

bool MakeFolder(const std::string& path) {
  return Check(CreateDirectoryW(NativePath(path).c_str(), nullptr));
}

std::string MakePrivateFolder(const std::string& prefix) {
  constexpr const wchar_t* kOwnerAndSystemOnly = L"D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)";
  SECURITY_ATTRIBUTES security{sizeof security, nullptr, FALSE};
  if (!Check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
          kOwnerAndSystemOnly, SDDL_REVISION_1, &security.lpSecurityDescriptor, nullptr))) {
    return {};
  }
  const std::unique_ptr<void, decltype(&LocalFree)> owner(security.lpSecurityDescriptor, LocalFree);
  for (std::random_device random;;) {
    std::string path = prefix + std::to_string(random());
    if (Check(CreateDirectoryW(NativePath(path).c_str(), &security))) return path;
    if (errno != EEXIST) return {};
  }
}

const void* Map(int descriptor, uint64_t offset, size_t bytes) {
  const Handle mapping(
      CreateFileMappingW(HandleOf(descriptor), nullptr, PAGE_READONLY, 0, 0, nullptr), CloseHandle);
  if (!Check(mapping != nullptr)) return nullptr;
  const void* pages = MapViewOfFile(mapping.get(), FILE_MAP_READ, static_cast<DWORD>(offset >> 32),
                                    static_cast<DWORD>(offset), bytes);
  Check(pages != nullptr);
  return pages;
}

void Unmap(const void* pages, size_t) { UnmapViewOfFile(pages); }

size_t MappingAlignment() {
  SYSTEM_INFO info;
  GetSystemInfo(&info);
  return info.dwAllocationGranularity;
}

// Unlocking pages that are not locked takes them out of the working set.
void Evict(const void* pages, size_t bytes) { VirtualUnlock(const_cast<void*>(pages), bytes); }

}  // namespace tensorrt::os
