#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/fuse/access_pattern.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kMaxMergedRank = 6;

// `input` read in the order of `runs`, which visit each of its elements once.
ValueId Permute(Rewriter& rewriter, ValueId input, const Runs& runs) {
  if (runs.size() > kMaxMergedRank) return kNoValue;
  Dims shape(runs.size());
  std::vector<int> perm(runs.size(), -1);
  Dim stride = 1;
  for (int axis = static_cast<int>(runs.size()) - 1; axis >= 0; --axis) {
    const auto run =
        std::find_if(runs.begin(), runs.end(), [&](const Run& r) { return r.stride == stride; });
    if (run == runs.end()) return kNoValue;
    shape[axis] = run->extent;
    perm[run - runs.begin()] = axis;
    stride = stride * run->extent;
  }
  if (std::find(perm.begin(), perm.end(), -1) != perm.end()) return kNoValue;
  return rewriter.Transpose(rewriter.Reshape(input, std::move(shape)), std::move(perm));
}

bool SwapsLastAxes(const op::Transpose* transpose) {
  if (transpose == nullptr || transpose->perm.size() < 2) return false;
  std::vector<int> perm = transpose->perm;
  std::swap(perm[perm.size() - 2], perm.back());
  return std::is_sorted(perm.begin(), perm.end());
}

ValueId TransposeInMatMul(Rewriter& rewriter, const Node& node, size_t input) {
  if (!node.op.Is<op::MatMul>()) return kNoValue;
  const Node* before = rewriter.Producer(node.inputs[input]);
  if (!SwapsLastAxes(OpAs<op::Transpose>(before))) return kNoValue;
  op::MatMul matmul = *node.op.As<op::MatMul>();
  (input == op::kData ? matmul.transpose_data : matmul.transpose_weights) ^= true;
  std::vector<ValueId> inputs = node.inputs;
  inputs[input] = before->inputs[0];
  return rewriter.Add(std::move(matmul), std::move(inputs));
}

bool WorksOnImages(const Rewriter& rewriter, const Node* node) {
  return node != nullptr && rewriter.Rank(node->outputs[0]) == 4 &&
         (node->op.Is<op::Conv>() || node->op.Is<op::ConvTranspose>() || node->op.Is<op::Pool>());
}

ValueId ImageToTokens(Rewriter& rewriter, const Node& transpose) {
  const Node* reshape = rewriter.Producer(transpose.inputs[0]);
  if (!OpAs<op::Reshape>(reshape)) return kNoValue;
  const ValueId image = reshape->inputs[0];
  const Op to_nhwc = op::Transpose{{0, 2, 3, 1}};
  if (!WorksOnImages(rewriter, rewriter.Producer(image)) ||
      OrderOf(rewriter.Shape(image), to_nhwc) !=
          OrderOf(rewriter.Shape(transpose.inputs[0]), transpose.op)) {
    return kNoValue;
  }
  return rewriter.Reshape(rewriter.Add(to_nhwc, {image}), rewriter.Shape(transpose.outputs[0]));
}

ValueId TokensToImage(Rewriter& rewriter, const Node& reader) {
  const Node* reshape = rewriter.SoleProducer(reader.inputs[0]);
  if (!OpAs<op::Reshape>(reshape)) return kNoValue;
  const Node* transpose = rewriter.SoleProducer(reshape->inputs[0]);
  if (!OpAs<op::Transpose>(transpose)) return kNoValue;
  const ValueId tokens = transpose->inputs[0];
  const Dims image = rewriter.Shape(reader.inputs[0]);
  const Dims nhwc = {image[0], image[2], image[3], image[1]};
  const Op to_nchw = op::Transpose{{0, 3, 1, 2}};
  if (OrderOf(nhwc, to_nchw) != OrderOf(rewriter.Shape(tokens), transpose->op)) return kNoValue;
  std::vector<ValueId> inputs = reader.inputs;
  inputs[0] = rewriter.Add(to_nchw, {rewriter.Reshape(tokens, nhwc)});
  return rewriter.Add(reader.op, std::move(inputs));
}

}  // namespace

ValueId MergeTransposes(Rewriter& rewriter, const Node& node) {
  const auto* second = node.op.As<op::Transpose>();
  if (second == nullptr) return kNoValue;
  const Node* before = rewriter.Producer(node.inputs[0]);
  if (OpAs<op::Transpose>(before)) return rewriter.Transpose(node.inputs[0], second->perm);

  const Dims shape = rewriter.Shape(node.outputs[0]);
  if (OrderOf(rewriter.Shape(node.inputs[0]), node.op).size() <= 1) {
    return rewriter.Reshape(node.inputs[0], shape);
  }
  const Node* first = OpAs<op::Reshape>(before) ? rewriter.Producer(before->inputs[0]) : nullptr;
  if (!OpAs<op::Transpose>(first)) return kNoValue;
  AccessPattern pattern = AccessPattern::RowMajor(rewriter.Shape(first->inputs[0]));
  if (!pattern.Follow(first->op) || !pattern.Follow(before->op) || !pattern.Follow(node.op)) {
    return kNoValue;
  }
  const ValueId merged = Permute(rewriter, first->inputs[0], pattern.Flatten());
  return merged == kNoValue ? kNoValue : rewriter.Reshape(merged, shape);
}

ValueId TransposeDataInMatMul(Rewriter& rewriter, const Node& node) {
  return TransposeInMatMul(rewriter, node, op::kData);
}

ValueId TransposeWeightsInMatMul(Rewriter& rewriter, const Node& node) {
  return TransposeInMatMul(rewriter, node, op::kWeights);
}

ValueId ExposeChannelsLast(Rewriter& rewriter, const Node& node) {
  if (node.op.Is<op::Transpose>()) return ImageToTokens(rewriter, node);
  return WorksOnImages(rewriter, &node) ? TokensToImage(rewriter, node) : kNoValue;
}

}  // namespace tensorrt::rule
