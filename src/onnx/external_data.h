#pragma once

#include <tensorrt/options.h>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

namespace tensorrt::onnx {

/// The files beside a model that hold its weights.
class ExternalData {
 public:
  /// `model_path` is empty for a model in memory. `files_read`, if set, receives each file that is
  /// opened.
  ExternalData(std::string model_path, FileList* files_read, ExternalDataSource source)
      : model_path_(std::move(model_path)), files_read_(files_read), source_(std::move(source)) {}

  /// The app's bytes of that file, or an undefined array if it does not supply files.
  NDArray Supplied(std::string_view location);

  /// Refuses a location that leads out of the model's folder, by its text or by a link. If the
  /// model is itself a link, as in a Hugging Face cache, its target's folder is allowed too.
  const MappedFile& Open(std::string_view location);

  /// Of the distinct files opened so far.
  uint64_t TotalBytes() const { return total_bytes_; }

 private:
  std::string Resolve(std::string_view location) const;

  std::string model_path_;
  FileList* files_read_;
  ExternalDataSource source_;
  std::map<std::string, NDArray, std::less<>> supplied_;
  std::map<std::string, std::unique_ptr<MappedFile>> files_;
  uint64_t total_bytes_ = 0;
};

}  // namespace tensorrt::onnx
