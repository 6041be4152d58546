#include <tensorrt/tensor_file.h>

#include "base/error.h"
#include "base/file.h"
#include "base/foreign_file.h"
#include "base/scalar.h"
#include "device/dltensor.h"
#include "device/host_array.h"
#include "formats/npy.h"
#include "formats/weight_reader.h"
#include "formats/weight_writer.h"
#include "onnx/import.h"

namespace tensorrt {
namespace {

NDArray ReadTensorFile(std::span<const std::byte> bytes) {
  if (IsNpy(bytes)) return ReadNpy(bytes);
  RejectForeignFile(bytes);
#ifdef TENSORRT_USE_ONNX
  try {
    return onnx::ReadTensor(bytes);
  } catch (const Error&) {
    RethrowWithContext("it is no .npy file, and as an ONNX tensor");
  }
#else
  Fail(ErrorCode::kUnsupported, "it is no .npy file, and the library was built with USE_ONNX off");
#endif
}

// Returns whether the value arrived unchanged, or rounded to a float.
bool ConvertElement(const void* from, DType from_type, void* to, DType to_type, int64_t index) {
  const double real = LoadReal(from, from_type, index);
  if (IsFloat(to_type)) {
    StoreReal(to, to_type, index, real);
    return true;
  }
  const int64_t integer = LoadInteger(from, from_type, index);
  StoreInteger(to, to_type, index, integer);
  // The integers catch lost low bits, and the reals a lost fraction or a changed sign.
  return LoadInteger(to, to_type, index) == integer && LoadReal(to, to_type, index) == real;
}

}  // namespace

NDArray LoadTensor(const std::string& path) {
  const MappedFile file(path);
  try {
    return ReadTensorFile(file.Bytes());
  } catch (const std::exception&) {
    RethrowWithContext("cannot read a tensor from " + Quoted(path));
  }
}

void SaveTensor(const std::string& path, const NDArray& array) {
  const DType dtype = ToDType(array.DType());
  const NDArray host =
      ConvertTensor(array, ToDLDataType(dtype == DType::kBFloat16 ? DType::kFloat32 : dtype));
  AtomicFileWriter file(path);
  WriteNpy(host, file);
  file.Commit();
}

NDArray ConvertTensor(const NDArray& array, DLDataType dtype) {
  NDArray host = IsHost(array.Device()) ? array : array.CopyTo(kHost);
  if (SameDataType(host.DType(), dtype)) return host;
  const DType from_type = ToDType(host.DType());
  const DType to_type = ToDType(dtype);
  NDArray converted = HostArray(host.Shape(), to_type);
  const void* from = host.GetNativePtr();
  void* to = converted.GetNativePtr();
  for (int64_t i = 0, count = ElementCount(host.Shape()); i < count; ++i) {
    if (ConvertElement(from, from_type, to, to_type, i)) continue;
    Fail(ErrorCode::kInvalidArgument, "element {} is {}, which does not fit {}", i,
         LoadReal(from, from_type, i), NameOf(to_type));
  }
  return converted;
}

std::map<std::string, NDArray> LoadWeights(const std::string& path, const WeightOptions& options) {
  try {
    return weights::Read(path, options);
  } catch (const std::exception&) {
    RethrowWithContext("cannot read weights from " + Quoted(path));
  }
}

std::vector<std::string> FilesOf(const std::map<std::string, NDArray>& weights) {
  return PathsOf(weights::FilesOf(weights));
}

void SaveWeights(const std::string& path, const std::map<std::string, NDArray>& weights,
                 WeightFormat format) {
  try {
    weights::Write(path, weights, format);
  } catch (const std::exception&) {
    RethrowWithContext("cannot save weights");
  }
}

}  // namespace tensorrt
