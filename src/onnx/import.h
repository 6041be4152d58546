#pragma once

#include <tensorrt/options.h>

#include <cstddef>
#include <span>
#include <string>

#include "backend/backend.h"
#include "base/file.h"
#include "graph/graph.h"

namespace tensorrt::onnx {

struct Source {
  std::span<const std::byte> bytes;
  std::string path{};                ///< Locates external data; empty for a model in memory.
  const MappedFile* file = nullptr;  ///< Holds `bytes`, if set: pages are evicted once copied.
  FileList* files_read = nullptr;    ///< If set, receives those of the external data.
  ExternalDataSource external_data{};
};

/// Lowers a model to primitives. The graph keeps nothing of `source`. `folder` runs on the CPU, and
/// computes the constants that lowering needs to see.
Graph Import(const Source& source, const LoadOptions& options, const Backend& folder);

/// Decodes a serialised TensorProto, the content of a `.pb` tensor file.
NDArray ReadTensor(std::span<const std::byte> bytes);

}  // namespace tensorrt::onnx
