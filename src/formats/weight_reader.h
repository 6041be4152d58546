#pragma once

#include <tensorrt/tensor_file.h>

#include <map>
#include <string>

#include "base/file.h"

namespace tensorrt::weights {

/// See `LoadWeights`.
std::map<std::string, NDArray> Read(const std::string& path, const WeightOptions& options);

/// Those that `Read` filled any of the arrays from.
FileList FilesOf(const std::map<std::string, NDArray>& arrays);

}  // namespace tensorrt::weights
