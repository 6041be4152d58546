#include "passes/simplify/constant_folder.h"

#include <tensorrt/error.h>

#include <algorithm>

#include "backend/evaluate.h"
#include "base/arithmetic.h"

namespace tensorrt {
namespace {

constexpr int64_t kTinyBytes = 256;        // Shapes and scalars: folded whatever the budget.
constexpr int64_t kSmallBytes = 64 << 10;  // For what is only repeated or dequantised.
constexpr int64_t kTableBytes = 16 << 20;  // For what is computed, such as masks and biases.

int64_t TotalBytes(const Graph& graph, std::vector<ValueId> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  int64_t total = 0;
  for (ValueId id : values) {
    if (id != kNoValue) total = CheckedAdd(total, StoredBytes(graph[id].type, {}).Value());
  }
  return total;
}

bool IsComputable(const Graph& graph, const Node& node) {
  if (node.op.IsControl() || node.op.Is<op::External>()) return false;
  for (ValueId input : node.inputs) {
    if (input != kNoValue && !graph.IsConstant(input)) return false;
  }
  bool is_static = true;
  node.op.ForEachDim([&](const Dim& dim) { is_static &= dim.IsStatic(); });
  for (ValueId output : node.outputs) is_static &= IsStatic(graph[output].type.shape);
  return is_static;
}

bool WidensWeights(const Graph& graph, const Node& node) {
  if (!node.op.Is<op::Elementwise>() || SizeOf(graph[node.outputs[0]].type.dtype) == 1)
    return false;
  return std::any_of(node.inputs.begin(), node.inputs.end(), [&](ValueId input) {
    return IsByte(graph[input].type.dtype) && graph[input].constant.ByteSize() > 1;
  });
}

// A MatMul may yet read it as it is, which saves a copy of what are often tied embeddings.
bool TransposesWeights(const Node& node, int64_t bytes) {
  const auto* transpose = node.op.As<op::Transpose>();
  return transpose != nullptr && transpose->perm.size() == 2 && bytes > kSmallBytes;
}

// Likewise, a MatMul may read a matrix in 16 bits.
bool WidensHalves(const Graph& graph, const Node& node, int64_t bytes) {
  if (!node.op.Is<op::Elementwise>() || node.inputs.size() != 1 || bytes <= kSmallBytes)
    return false;
  const TensorType& from = graph[node.inputs[0]].type;
  return from.Rank() == 2 && IsFloat(from.dtype) && SizeOf(from.dtype) == 2;
}

}  // namespace

bool ConstantFolder::IsWorthFolding(const Graph& graph, const Node& node) const {
  const int64_t before = TotalBytes(graph, node.inputs);
  const int64_t after = TotalBytes(graph, node.outputs);
  if (WidensWeights(graph, node) && (!is_last_chance_ || after > kSmallBytes)) return false;
  if (after <= kTinyBytes) return true;
  if (!is_last_chance_ && (TransposesWeights(node, after) || WidensHalves(graph, node, after)))
    return false;

  // Twice the input lets half-precision weights widen, so that kernels can pack them.
  const int64_t limit =
      node.op.Is<op::Slice>() ? std::max(before, kSmallBytes) : std::max(2 * before, kTableBytes);
  if (after > limit) return false;
  const int64_t growth = growth_ + after - before;
  return growth <= 0 || static_cast<uint64_t>(growth) <= max_growth_;
}

std::vector<NDArray> ConstantFolder::Fold(const Graph& graph, const Node& node) {
  if (!IsComputable(graph, node)) return {};
  std::vector<NDArray> outputs;
  if (const auto* reshape = node.op.As<op::Reshape>()) {
    const NDArray& input = graph[node.inputs[0]].constant;
    outputs.push_back(input.CreateView(ToExtents(reshape->shape), input.DType()));
  } else if (IsWorthFolding(graph, node)) {
    try {
      outputs = Evaluate(MakeCall(graph, node), backend_);
    } catch (const Error& error) {
      // A bad index, say, is for the run to report: it may never take this branch.
      if (error.Code() == ErrorCode::kOutOfMemory || error.Code() == ErrorCode::kInternal) throw;
    }
  }
  for (const NDArray& output : outputs) Charge(output);
  return outputs;
}

}  // namespace tensorrt
