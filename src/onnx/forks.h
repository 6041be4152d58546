#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "onnx/emitter.h"
#include "onnx/proto.h"

namespace tensorrt::onnx {

/// The values of one graph by name, and the lowering of its nodes in turn.
///
/// A primitive's ranks are static. So where a rank depends on the run, lowering forks: the nodes
/// that follow from there are lowered once for each answer, into the two blocks of an If. A side on
/// which a node makes no sense is dropped, and then fails the runs that take it. The sides meet
/// again as soon as all that is still needed has the same rank on both.
class Forks {
 public:
  Forks(Emitter& make, const GraphProto& graph);

  /// False if the name is taken.
  bool Define(std::string_view name, Tensor value);
  std::optional<Tensor> Find(std::string_view name) const;
  bool IsRead(std::string_view name);

  void LowerNodes(FunctionRef<void(const NodeProto&)> lower);

  /// Joins what `results` gives on each side. For a model's own graph, `open_ranks` receives the
  /// places of results whose ranks differ, and one more result tells each of those ranks. A
  /// subgraph instead asks the graph around it to fork.
  Tensors Finish(FunctionRef<Tensors()> results, std::vector<size_t>* open_ranks);

 private:
  struct Side {
    std::unordered_map<std::string_view, Tensor> values{};
    Block block{};
    Knowledge knowledge{};

    // If it forks itself.
    Dim condition{};
    int32_t first_inner = 0;
    std::vector<Side> sides{};
  };

  void Lower(Side& side, FunctionRef<void()> lower);
  void Enter(Side& side, FunctionRef<void()> action);
  void KeepOnly(Side& fork, int kept, std::string_view complaint);
  std::vector<Tensors> OnEachSide(Side& side, FunctionRef<Tensors()> values);
  Tensors Join(Side& side, FunctionRef<Tensors()> values);
  void JoinIfAlike(size_t step);
  void FindLastReads();

  Emitter& make_;
  const GraphProto& graph_;
  std::vector<const NodeProto*> order_;
  int32_t first_inner_;
  Side trunk_;
  std::vector<Side*> path_{&trunk_};
  int forks_ = 0;
  std::vector<std::string_view> forked_names_;  ///< Those that differ by side, and may yet be read.
  std::unordered_map<std::string_view, size_t> last_reads_;
};

}  // namespace tensorrt::onnx
