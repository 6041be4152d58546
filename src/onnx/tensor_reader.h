#pragma once

#include <tensorrt/ndarray.h>
#include <tensorrt/options.h>

#include <unordered_map>

#include "onnx/external_data.h"
#include "onnx/import.h"
#include "onnx/proto.h"

namespace tensorrt::onnx {

struct DecodedTensor {
  NDArray data;
  int narrow_bits = 0;  ///< As in `ElementType`.
};

/// Copies the tensors of one file into arrays, each at most once.
class TensorReader {
 public:
  TensorReader(const Source& source, const Limits& limits)
      : file_(source.file),
        limits_(limits),
        external_(source.path, source.files_read, source.external_data) {}

  /// Allocates only what the file's own bytes account for, within `Limits::max_folded_bytes`.
  DecodedTensor Read(const TensorProto& tensor);

  /// The elements of a vector of strings; none for any other tensor.
  static std::vector<std::string_view> ReadTexts(const TensorProto& tensor);

  /// The type that `Read` would give. It leaves the data of a dense tensor alone.
  TensorType TypeOf(const TensorProto& tensor);

 private:
  struct Header;

  Header ReadHeader(std::string_view bytes) const;
  DecodedTensor ReadDense(std::string_view bytes);
  DecodedTensor ReadSparse(std::string_view bytes);
  NDArray ReadExternal(const Header& header);
  void CountGrowth(uint64_t bytes);

  const MappedFile* file_;
  const Limits& limits_;
  ExternalData external_;
  uint64_t unbacked_bytes_ = 0;  ///< Read from outside the model's own file, or made up.
  std::unordered_map<const char*, DecodedTensor> decoded_;
};

}  // namespace tensorrt::onnx
