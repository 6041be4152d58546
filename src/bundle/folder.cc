#include "bundle/folder.h"

#include <deque>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "os/path.h"

namespace tensorrt::bundle {
namespace {

namespace fs = std::filesystem;

std::string Mark(const File& file) {
  return fmt::format(
      "{} Written by `tensorrt bundle`, which replaces this file when run again.\n\n",
      file.name == "Makefile" ? "#" : "//");
}

bool CanReplace(const fs::path& path, const std::string& mark) {
  std::error_code ignored;  // Writing reports it.
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status)) return true;
  if (!fs::is_regular_file(status)) return false;
  const InputFile file(os::ToText(path));
  std::string start(std::min<uint64_t>(mark.size(), file.Size()), '\0');
  file.Read(0, start.data(), start.size());
  return start == mark;
}

}  // namespace

void WriteFolder(const std::string& folder, const std::vector<File>& files) {
  if (folder.empty()) Fail(ErrorCode::kInvalidArgument, "the folder has no name");
  std::string foreign;
  for (const File& file : files) {
    if (CanReplace(os::ToPath(folder) / os::ToPath(file.name), Mark(file))) continue;
    foreign += (foreign.empty() ? "" : ", ") + file.name;
  }
  if (!foreign.empty()) {
    Fail(ErrorCode::kInvalidArgument, "it would replace files in {} that are not a bundle's: {}",
         Quoted(folder), foreign);
  }

  // All are written before any is renamed, so a full disk leaves an older bundle whole.
  std::deque<AtomicFileWriter> writers;
  for (const File& file : files) {
    const fs::path path = os::ToPath(folder) / os::ToPath(file.name);
    std::error_code error;
    if (fs::create_directories(path.parent_path(), error); error) {
      Fail(ErrorCode::kIo, "cannot create {}: {}", Quoted(os::ToText(path.parent_path())),
           error.message());
    }
    const std::string mark = Mark(file);
    writers.emplace_back(os::ToText(path)).Write(mark.data(), mark.size());
    writers.back().Write(file.text.data(), file.text.size());
  }
  for (AtomicFileWriter& writer : writers) writer.Commit();
}

}  // namespace tensorrt::bundle
