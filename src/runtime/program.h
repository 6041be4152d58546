#pragma once

#include <tensorrt/options.h>
#include <tensorrt/report.h>

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/backend.h"
#include "formats/saved_weights.h"
#include "graph/graph.h"
#include "passes/state/keep_state.h"
#include "runtime/signature.h"

namespace tensorrt {

/// A constant on a device, as one reader wants it.
struct Weight {
  NDArray array{};
  std::string packing{};  ///< Its `FormOf`; empty unless it is packed.
  std::string note{};
};

struct PreparedNode {
  Call call;  ///< Without constant data.
  /// Null for a Reshape, a control node or a copy between devices.
  std::shared_ptr<const Kernel> kernel;
  std::vector<Weight> weights;  ///< By input; the array is undefined unless it is a constant.
};

/// The same backend twice when the target is the CPU.
struct Backends {
  std::shared_ptr<const Backend> target;
  std::shared_ptr<const Backend> host;
};

/// A placed graph with its kernels and weights. Immutable, and shared by an executor's clones.
class Program {
 public:
  /// `target` and `host` are the same backend when the target is the CPU. For `saved` and
  /// `kept`, see `WeightStore`.
  Program(Graph graph, std::shared_ptr<const Backend> target, std::shared_ptr<const Backend> host,
          const ExecutorOptions& options, const SavedWeights* saved = nullptr,
          PackedWeights* kept = nullptr, uint64_t max_memory_bytes = UINT64_MAX);

  /// For bytecode that brings its own kernels and constants: `ports` has nothing but inputs.
  Program(Graph ports, Signature signature, const Backends& backends, uint64_t max_memory_bytes);

  /// Another program, with the same graph and kernels, and copies of `weights`. One that names an
  /// input becomes its default. Throws for an unknown or folded weight, or the wrong type.
  std::shared_ptr<const Program> WithWeights(const std::map<std::string, NDArray>& weights) const;

  /// Likewise with the very arrays of `other`. Throws unless it keeps its weights in the same
  /// forms.
  std::shared_ptr<const Program> WithWeightsOf(const Program& other) const;

  /// Constants that a block returns keep their data, moved to their device. Other constants have
  /// none: see `PreparedNode::weights`.
  const Graph& GetGraph() const { return *graph_; }
  /// As engines see it, and as the app does, without the state.
  const Signature& GetSignature() const { return signature_; }
  const Signature& AppSignature() const { return app_signature_; }
  const std::shared_ptr<const StatePlan>& GetStatePlan() const { return state_; }

  /// The input whose array may also be bound to `output`, and is then updated in place; or -1.
  int TiedInput(size_t output) const {
    return output < tied_inputs_.size() ? tied_inputs_[output] : -1;
  }

  /// By input: what it holds until a caller sets it, on its device. Most are undefined.
  const std::vector<NDArray>& Defaults() const { return defaults_; }

  const PreparedNode& Prepared(const Node& node) const { return nodes_.at(&node); }
  const Backend& Target() const { return *target_; }
  const Backend& Host() const { return *host_; }
  uint64_t RandomSeed() const { return random_seed_; }
  uint64_t WeightBytes() const { return weight_bytes_; }

  /// For each of its executors, with the weights.
  uint64_t MemoryLimit() const { return memory_limit_; }

  /// What the address of a bound array must be a multiple of; on a device, its offset.
  int64_t BindingAlignment() const;
  static constexpr int64_t kNoOffset = INT64_MAX;  ///< As an alignment.

  /// The report's row for `node`, with the kernel left for the caller to name.
  NodePlacement Describe(const Node& node) const;

 private:
  void SetDefault(int input, NDArray array);
  std::vector<const Node*> ReadersOfWeights() const;

  std::shared_ptr<const Backend> target_;
  std::shared_ptr<const Backend> host_;
  uint64_t memory_limit_;
  std::shared_ptr<const StatePlan> state_;
  Signature signature_;
  Signature app_signature_;
  uint64_t random_seed_ = 0;
  std::vector<int> tied_inputs_;
  std::shared_ptr<const Graph> graph_;
  std::vector<NDArray> defaults_;
  std::unordered_map<const Node*, PreparedNode> nodes_;
  uint64_t weight_bytes_ = 0;
};

/// "node 'conv1' (conv)", for messages.
std::string Mention(const Node& node);

}  // namespace tensorrt
