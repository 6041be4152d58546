#pragma once

#include <tensorrt/export.h>
#include <tensorrt/ndarray.h>
#include <tensorrt/options.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tensorrt {

/// Reads a NumPy `.npy` file or an ONNX `.pb` tensor, told apart by content, into a CPU array.
TENSORRT_API NDArray LoadTensor(const std::string& path);

/// Writes an array from any device as `.npy`, atomically. NumPy lacks bfloat16, so that is widened
/// to float32.
TENSORRT_API void SaveTensor(const std::string& path, const NDArray& array);

/// The same values as `dtype`, on the CPU; `array` itself if it is that already. Reals round to the
/// nearest float. Throws for a value that an integer type or bool cannot hold exactly.
TENSORRT_API NDArray ConvertTensor(const NDArray& array, DLDataType dtype);

/// Fields are only ever appended.
struct WeightOptions {
  /// Returns the array to fill, of this shape and dtype, on any device and in any scope. By default
  /// it is a new array on the CPU.
  std::function<NDArray(const std::string& name, const std::vector<int64_t>& shape,
                        DLDataType dtype)>
      destination{};
  ProgressCallback progress{};  ///< Counts bytes.
  bool verify = true;  ///< Compares a tensor cache's shards with their checksums as it reads them.
};

/// Reads TVM `.params`, safetensors, or a tensor cache given by its index or its folder; the format
/// is told by the content. Beyond the destinations it holds only one small chunk at a time.
TENSORRT_API std::map<std::string, NDArray> LoadWeights(const std::string& path,
                                                        const WeightOptions& options = {});

/// The absolute paths of the files that `LoadWeights` filled any of these arrays from.
TENSORRT_API std::vector<std::string> FilesOf(const std::map<std::string, NDArray>& weights);

enum class WeightFormat {
  kParams,
  kSafetensors,
  kTensorCache,
  kTensorCacheBFloat16,  ///< Rounds float32 to bfloat16, which reading widens again.
};

/// Writes arrays from any device, each file atomically. For a tensor cache, `path` is a folder.
TENSORRT_API void SaveWeights(const std::string& path,
                              const std::map<std::string, NDArray>& weights, WeightFormat format);

}  // namespace tensorrt
