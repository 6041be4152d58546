#pragma once

#include <tensorrt/options.h>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/plan_arrays.h"
#include "formats/plan_container.h"
#include "formats/plan_encoding.h"
#include "formats/saved_weights.h"
#include "graph/graph.h"

// The sections of a plan that hold a graph, its constants and their packed forms.

namespace tensorrt::plan {

inline constexpr std::string_view kGraphTag = "GRPH";
inline constexpr std::string_view kConstantsTag = "DATA";
inline constexpr std::string_view kPackedIndexTag = "PIDX";
inline constexpr std::string_view kPackedDataTag = "PDAT";

/// Packed weights are valid only for the `library_version` that made them.
class GraphWriter {
 public:
  /// The graph has not been placed. It and `packed` must outlive the writer.
  GraphWriter(const Graph& graph, const PackedWeights& packed, const std::string& library_version);
  GraphWriter(const GraphWriter&) = delete;
  GraphWriter& operator=(const GraphWriter&) = delete;

  /// They point into the writer.
  const std::vector<Section>& Sections() const { return sections_; }

 private:
  void AddConstants(const Graph& graph);
  void AddGraph(const Graph& graph);
  void AddPacked(const PackedWeights& packed, const std::string& library_version);

  std::unordered_map<const void*, int64_t> offsets_;  ///< By the address of a constant's data.
  Encoder graph_;
  Encoder packed_index_;
  Encoder hashes_;
  std::vector<Section> sections_;
};

/// A verified graph. `saved` receives the packed weights, unless another version of the library
/// made them.
Graph ReadGraph(const Container& container, const Holder& holder, const Limits& limits,
                const std::string& library_version, SavedWeights& saved);

}  // namespace tensorrt::plan
