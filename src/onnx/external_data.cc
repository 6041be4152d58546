#include "onnx/external_data.h"

#include "base/error.h"
#include "base/foreign_file.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "os/file.h"

namespace tensorrt::onnx {
namespace {

bool IsInside(const std::string& real_path, const std::string& folder) {
  const std::string real_folder = os::RealPath(folder + ".");
  if (real_folder.empty()) return false;
  return real_path.starts_with(real_folder.ends_with('/') ? real_folder : real_folder + "/");
}

}  // namespace

std::string ExternalData::Resolve(std::string_view location) const {
  if (model_path_.empty()) {
    Fail(ErrorCode::kUnsupported,
         "its data is in the file {}, so the model must be loaded by path, or be given that file",
         Quoted(location));
  }
  if (!location.empty() && StaysBelow(location)) {
    const std::string folder = FolderOf(model_path_);
    const std::string real_model = os::RealPath(model_path_);
    const std::string target_folder = real_model.empty() ? folder : FolderOf(real_model);
    std::string path = os::RealPath(folder + std::string(location));
    if (path.empty()) path = os::RealPath(target_folder + std::string(location));
    if (path.empty()) {
      Fail(ErrorCode::kNotFound, "the external data file {} is missing from the model's folder",
           Quoted(location));
    }
    if (IsInside(path, folder) || IsInside(path, target_folder)) return path;
  }
  Fail(ErrorCode::kInvalidModel, "the external data file {} is outside the model's folder",
       Quoted(location));
}

NDArray ExternalData::Supplied(std::string_view location) {
  if (!source_) return {};
  if (const auto found = supplied_.find(location); found != supplied_.end()) return found->second;
  if (location.empty() || !StaysBelow(location)) {
    Fail(ErrorCode::kInvalidModel, "the external data file {} is outside the model's folder",
         Quoted(location));
  }
  const NDArray file = source_(std::string(location));
  if (!file.Defined() || !IsHost(file.Device())) {
    Fail(ErrorCode::kNotFound, "the external data file {} was not given on the CPU",
         Quoted(location));
  }
  RejectFailedDownload(Elements<const std::byte>(file), location);
  total_bytes_ += file.ByteSize();
  return supplied_[std::string(location)] = file;
}

const MappedFile& ExternalData::Open(std::string_view location) {
  const std::string path = Resolve(location);
  std::unique_ptr<MappedFile>& file = files_[path];
  if (!file) {
    file = std::make_unique<MappedFile>(path);
    RejectFailedDownload(file->Bytes(), location);
    if (files_read_ != nullptr) files_read_->push_back(IdentifyFile(path));
    total_bytes_ += file->Bytes().size();
  }
  return *file;
}

}  // namespace tensorrt::onnx
