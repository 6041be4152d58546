#pragma once

#include <tensorrt/device_api.h>
#include <tensorrt/ndarray.h>

#include <string_view>
#include <utility>

#include "base/dlpack_versioned.h"
#include "base/file.h"
#include "device/memory_scope.h"

namespace tensorrt {

/// What the library knows about an array beyond its public face.
struct NDArrayAccess {
  /// `NDArray::Wrap` for memory in any scope.
  static NDArray Wrap(const DLTensor& tensor, MemoryScope scope, std::shared_ptr<void> owner);

  /// Whether another handle, view or DLPack export can reach the array's memory.
  static bool IsShared(const NDArray& array);

  static bool IsView(const NDArray& array);

  /// Asks the device once. Throws if the array's data is not its memory.
  static const MemoryOrigin& OriginOf(const NDArray& array);

  /// Throws "<what> is read-only" if it is.
  static void RequireWritable(const NDArray& array, std::string_view what);

  /// The method of that name, whatever the version of dlpack.h.
  static DLManagedTensorVersioned* ToDLPackVersioned(const NDArray& array);

  /// The files that its data was read from, if anyone has said so, which no plan of it may replace.
  static void SetFiles(const NDArray& array, std::shared_ptr<const FileList> files);
  static const FileList* FilesOf(const NDArray& array);

  /// Where it starts on its device: a memory object, of which the host has one, and an offset.
  static std::pair<uint64_t, uint64_t> PlaceOf(const NDArray& array);

  /// Whether two arrays have bytes in common.
  static bool Overlap(const NDArray& a, const NDArray& b);
};

}  // namespace tensorrt
