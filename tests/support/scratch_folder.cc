#include "support/scratch_folder.h"

#include <stdexcept>

#include "base/file.h"
#include "os/file.h"
#include "os/path.h"

namespace tensorrt::test {

ScratchFolder::ScratchFolder() : path_(os::MakePrivateFolder(os::TemporaryPlace() + "/tensorrt-")) {
  if (path_.empty()) throw std::runtime_error("cannot create a folder in " + os::TemporaryPlace());
  path_ = os::RealPath(path_);
}

ScratchFolder::~ScratchFolder() { os::RemoveFolder(path_); }

std::string ScratchFolder::Write(std::string_view name, std::string_view content) const {
  AtomicFileWriter file(PathOf(name));
  file.Write(content.data(), content.size());
  file.Commit();
  return PathOf(name);
}

std::string ScratchFolder::Read(std::string_view name) const {
  const MappedFile file(PathOf(name));
  return {reinterpret_cast<const char*>(file.Bytes().data()), file.Bytes().size()};
}

}  // namespace tensorrt::test
