#pragma once

#include <string_view>
#include <vector>

#include "graph/call.h"
#include "onnx/emitter.h"
#include "onnx/proto.h"

namespace tensorrt::onnx {

/// The symbols of the extents that a model's inputs name.
///
/// One symbol for each name lets passes prove that shapes agree, but files also give one name to
/// unrelated sizes. So each axis starts with a symbol of its own. When a primitive shows that two
/// belong together, they are tied, and lowering starts again.
class NamedExtents {
 public:
  /// Thrown by `Watch`.
  struct Tied {};

  explicit NamedExtents(const GraphProto& graph) : graph_(graph) {}

  /// Before each lowering.
  void Rewind();

  /// For the next axis that has a name.
  Dim Next(std::string_view name, Emitter& make);

  void Watch(const Call& call);

  /// Ties all that share a name. Returns whether any were apart.
  bool TieAll();

 private:
  struct Axis {
    std::string_view name;
    size_t leader;  ///< The first of those that it is tied to.
    Dim extent{};
  };

  bool IsTakenAtItsWord(std::string_view name) const;
  void Tie(size_t first, size_t second);

  const GraphProto& graph_;
  std::vector<Axis> axes_;
  size_t next_ = 0;
  std::vector<std::pair<size_t, size_t>> apart_;  ///< Leaders that share a name.
};

}  // namespace tensorrt::onnx
