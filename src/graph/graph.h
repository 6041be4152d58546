#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/ndarray.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "graph/op.h"
#include "graph/tensor_type.h"

namespace tensorrt {

/// Written once: by a node, as a block's parameter, or as a constant.
struct Value {
  std::string name;
  TensorType type;
  NDArray constant{};        ///< On the CPU, plain, and never written to.
  bool is_sequence = false;  ///< Of tensors with the dtype and rank of `type`.

  // Set by placement.
  DLDevice device{kDLCPU, 0};
  Format format{};
  std::string note{};  ///< Why it is not in the scope that was asked for.

  bool lends_padding = false;  ///< See `FormatChoice::leaves_padding`.

  int32_t weight = -1;  ///< Indexes `Graph::weights`, if the constant holds just those bytes.

  /// From a TVM graph: the tensor starts an allocation, which it may share with others of this id.
  int32_t storage_id = -1;
};

struct Node;

/// Nodes in running order. They may read any value that enclosing blocks defined earlier.
struct Block {
  std::vector<ValueId> parameters;
  std::vector<Node> nodes;
  std::vector<ValueId> results;
};

struct Node {
  Op op;
  std::string name{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::vector<Block> blocks{};

  // Set by placement.
  DLDevice device{kDLCPU, 0};
  std::string fallback{};  ///< Why it runs on the CPU instead.

  ValueId Input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
};

/// A tensor that the model file names.
struct NamedWeight {
  std::string name;
  TensorType type;
  bool is_folded = false;  ///< Its values went into the graph.

  static auto Fields(auto& self) { return std::tie(self.name, self.type, self.is_folded); }
};

/// What another compiler's kernels ask of the arrays that an app binds.
struct ForeignNeeds {
  std::string_view compiler{};  ///< A literal, for messages. Empty if there is none.
  int64_t host_alignment = 1;
  bool takes_whole_buffers = false;  ///< On a device.
};

/// The last input of a graph with random operators, which apps do not see. It is uint32 [3]: the
/// two halves of the seed, and the number of the run.
inline constexpr std::string_view kRandomKeyName = "tensorrt.random_key";

/// An output whose rank depends on the run has leading axes of extent 1 to spare. A last output,
/// named with this before its name, tells how many axes count: its shape is [rank, 0].
inline constexpr std::string_view kRankPrefix = "tensorrt.rank_of.";

struct Graph {
  std::vector<Value> values;
  Block main;  ///< Its parameters are the model's inputs, and its results the outputs.
  std::vector<std::string> output_names;
  std::vector<std::string> symbols;  ///< Names, by `Symbol::id`.

  /// Inputs of the file that had a default and became constants, kept to explain that to a caller.
  std::vector<std::string> defaulted_inputs;

  std::vector<NamedWeight> weights{};

  /// By input, or empty: what it holds until a caller sets it. These are a TVM graph's weights.
  std::vector<NDArray> input_defaults{};

  ForeignNeeds foreign_needs{};

  std::map<std::string, std::string> metadata{};

  /// What the file calls the dynamic axes of outputs, by "output[axis]".
  std::map<std::string, std::string> axis_names{};

  /// Adding invalidates references to other values.
  ValueId AddValue(std::string name, TensorType type);
  ValueId AddConstant(std::string name, NDArray data);
  Symbol AddSymbol(std::string name, bool is_extent = true);

  Value& operator[](ValueId id) { return values[id]; }
  const Value& operator[](ValueId id) const { return values[id]; }
  bool IsConstant(ValueId id) const { return id != kNoValue && values[id].constant.Defined(); }
};

/// Visits every node, each before those of its own blocks.
void ForEachNode(const Block& block, FunctionRef<void(const Node&)> visit);

/// Visits `block` and every block inside it, inner ones first.
void ForEachBlock(Block& block, FunctionRef<void(Block&)> visit);

/// Visits what a node reads: its inputs that are present, and the inputs and results in its blocks.
void ForEachUse(const Node& node, FunctionRef<void(ValueId)> visit);
void ForEachUse(Node& node, FunctionRef<void(ValueId&)> visit);

/// By value: how often it is an input or a result.
std::vector<int> CountUses(const Graph& graph);

/// Why the graph needs the VM, or an empty string if the graph executor can run it.
std::string WhyDynamic(const Graph& graph);

/// One line per node, for people.
std::string ToString(const Graph& graph);

}  // namespace tensorrt
