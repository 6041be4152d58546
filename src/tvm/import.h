#pragma once

#include <tensorrt/options.h>

#include <memory>
#include <string>

#include "graph/graph.h"
#include "tvm/library.h"
#include "tvm/relay/import.h"

namespace tensorrt::tvm {

/// A model file from TVM, with the library that belongs to it.
struct Artefact {
  std::shared_ptr<const Library> library;  ///< Null for a graph that was given none.
  std::string_view graph_json;             ///< Points into the file or the library.
  Bytes vm_executable;                     ///< Likewise. An artefact has this or a graph.
  NamedArrays params;
};

/// Whether it is a shared library or a Relay executable, or could be a graph's JSON. It works with
/// USE_TVM off too.
inline bool IsArtefact(Bytes file) {
  const std::string_view text = AsText(file);
  const size_t start = text.find_first_not_of("\xef\xbb\xbf \t\r\n");
  return IsElf(file) || relay::IsExecutable(file) ||
         (start != std::string_view::npos && text[start] == '{');
}

/// `file` is the content of `path`, which may be empty.
Artefact OpenArtefact(Bytes file, const std::string& path, const LoadOptions& options);

/// Throws if the artefact holds no graph.
Graph Import(Artefact artefact, const LoadOptions& options);

}  // namespace tensorrt::tvm
