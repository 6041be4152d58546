#include <algorithm>
#include <cmath>
#include <utility>

#include "device/host_array.h"
#include "passes/formula.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

// Scaling weights that others read too makes a second copy of them.
constexpr size_t kMaxCopiedWeightBytes = 1 << 20;
constexpr double kMaxFoldedFactor = 1e18;

// A product whose result only the node being rewritten reads, perhaps through a reshape.
class Epilogue {
 public:
  Epilogue(Rewriter& rewriter, ValueId id) : rewriter_(rewriter), id_(id) {
    product_ = rewriter.SoleProducer(id);
    if (OpAs<op::Reshape>(product_)) product_ = rewriter.SoleProducer(product_->inputs[0]);
    if (!IsProduct(product_) || !product_->op.Activation()->Empty() ||
        rewriter.DTypeOf(id) != DType::kFloat32) {
      product_ = nullptr;
      return;
    }
    inputs_ = product_->inputs;
    inputs_.resize(op::kProductInputCount, kNoValue);
    shape_ = rewriter.Shape(product_->outputs[0]);
    axis_ = ChannelAxis(rewriter, *product_);
  }

  bool Found() const { return product_ != nullptr; }

  // `op` is kAdd or kSub.
  bool Shift(ScalarOp op, ValueId operand) {
    const ValueId vector = rewriter_.IsConstant(operand) ? PerChannel(operand) : kNoValue;
    if (vector == kNoValue) return op == ScalarOp::kAdd && AddResidual(operand);
    ValueId& bias = inputs_[op::kBias];
    if (bias != kNoValue && !rewriter_.IsConstant(bias)) return false;
    if (bias == kNoValue) {
      bias = op == ScalarOp::kAdd ? vector : rewriter_.Apply(ScalarOp::kNeg, {vector});
    } else {
      bias = rewriter_.Apply(op, {bias, vector});
    }
    bias = rewriter_.Repeat(bias, {shape_[axis_]});
    return true;
  }

  // `op` is kMul or kDiv.
  bool Scale(ScalarOp op, ValueId operand) {
    ValueId& bias = inputs_[op::kBias];
    ValueId& scale = inputs_[op::kScale];
    const ValueId vector = PerChannel(operand);
    if (vector == kNoValue || inputs_[op::kResidual] != kNoValue) return false;
    if (bias != kNoValue && !(rewriter_.IsConstant(bias) && Distributes(op, vector))) return false;

    if (scale != kNoValue && !product_->op.Is<op::BlockMatMul>()) {
      scale = rewriter_.Apply(op, {scale, vector});
    } else if (!Distributes(op, vector)) {
      return false;
    } else if (scale != kNoValue) {
      scale = rewriter_.Apply(op, {scale, rewriter_.Reshape(vector, {Count(vector), 1})});
    } else if (!ScaleWeights(op, vector)) {
      return false;
    }
    if (bias != kNoValue) bias = rewriter_.Apply(op, {bias, vector});
    return true;
  }

  ValueId Finish() {
    return rewriter_.Reshape(rewriter_.Add(product_->op, std::move(inputs_), product_->name),
                             rewriter_.Shape(id_));
  }

 private:
  Dim Count(ValueId id) const { return Product(rewriter_.Shape(id)); }

  // A factor that is infinite, or that may make a term so, does not distribute over a sum.
  bool Distributes(ScalarOp op, ValueId vector) const {
    if (!rewriter_.IsConstant(vector)) return false;
    const std::vector<double> factors = ToReals(rewriter_.GetGraph()[vector].constant);
    return std::all_of(factors.begin(), factors.end(), [&](double factor) {
      return std::abs(op == ScalarOp::kDiv ? 1 / factor : factor) < kMaxFoldedFactor;
    });
  }

  ValueId PerChannel(ValueId operand) {
    if (!shape_[axis_].IsStatic()) return kNoValue;
    // After a reshape, the channels are on the axis with their extent and stride, if there is one.
    const Dims seen = rewriter_.Shape(id_);
    const Dims strides = RowMajorStrides(seen);
    const Dim stride = RowMajorStrides(shape_)[axis_];
    size_t axis = 0;
    while (axis < seen.size() && (seen[axis] != shape_[axis_] || strides[axis] != stride)) ++axis;
    return AsVectorAlong(rewriter_, operand, seen, axis);
  }

  bool AddResidual(ValueId operand) {
    if (inputs_[op::kResidual] != kNoValue || rewriter_.Shape(operand) != rewriter_.Shape(id_)) {
      return false;
    }
    inputs_[op::kResidual] = rewriter_.Reshape(operand, shape_);
    return true;
  }

  bool ScaleWeights(ScalarOp op, ValueId vector) {
    ValueId& weights = inputs_[op::kWeights];
    if (!rewriter_.IsConstant(weights) ||
        (rewriter_.Uses(weights) > 1 &&
         rewriter_.GetGraph()[weights].constant.ByteSize() > kMaxCopiedWeightBytes)) {
      return false;
    }
    const Dims shape = rewriter_.Shape(weights);
    const Dim channels = Count(vector);
    Dims grouped = shape;
    Dims factors(shape.size(), 1);
    if (const auto* matmul = product_->op.As<op::MatMul>()) {
      factors[shape.size() - (matmul->transpose_weights ? 2 : 1)] = channels;
    } else if (product_->op.Is<op::Conv>()) {
      factors[0] = channels;
    } else if (channels != 1) {
      const int64_t groups = product_->op.As<op::ConvTranspose>()->groups;
      grouped = {groups, FloorDiv(shape[0], groups), shape[1],
                 Product(std::span(shape).subspan(2))};
      factors = {groups, 1, shape[1], 1};
    }
    const ValueId scaled = rewriter_.Apply(
        op, {rewriter_.Reshape(weights, grouped), rewriter_.Reshape(vector, factors)});
    weights = rewriter_.Reshape(scaled, shape);
    return rewriter_.IsConstant(weights);
  }

  Rewriter& rewriter_;
  ValueId id_;
  const Node* product_;
  std::vector<ValueId> inputs_;
  Dims shape_;
  size_t axis_ = 0;
};

bool Shifts(ScalarOp op) { return op == ScalarOp::kAdd || op == ScalarOp::kSub; }

ValueId Fuse(Rewriter& rewriter, ScalarOp op, ValueId id, const Argument& operand) {
  Epilogue epilogue(rewriter, id);
  if (!epilogue.Found()) return kNoValue;
  const ValueId value = operand.ToValue(rewriter);
  const bool fits = Shifts(op) ? epilogue.Shift(op, value) : epilogue.Scale(op, value);
  return fits ? epilogue.Finish() : kNoValue;
}

// Only where transposing the operand the other way costs nothing: it is a constant, or transposed
// alike, or the image of a convolution, which backends keep channels-last if they can.
ValueId FuseAboveTranspose(Rewriter& rewriter, ScalarOp op, const Node& transpose,
                           Argument operand) {
  if (!Epilogue(rewriter, transpose.inputs[0]).Found()) return kNoValue;
  const std::vector<int>& perm = transpose.op.As<op::Transpose>()->perm;
  if (!operand.IsNumber()) {
    const Node* other = rewriter.Producer(operand.value);
    const bool is_free = rewriter.IsConstant(operand.value) ||
                         (other != nullptr && other->op == transpose.op) ||
                         (OpAs<op::Conv>(other) && perm == std::vector{0, 3, 1, 2});
    if (!is_free) return kNoValue;
    std::vector<int> inverse(perm.size());
    for (size_t axis = 0; axis < perm.size(); ++axis) inverse[perm[axis]] = static_cast<int>(axis);
    const Dims shape = PadToRank(rewriter.Shape(operand.value), perm.size());
    operand.value = rewriter.Transpose(rewriter.Reshape(operand.value, shape), std::move(inverse));
  }
  const ValueId fused = Fuse(rewriter, op, transpose.inputs[0], operand);
  return fused == kNoValue ? kNoValue : rewriter.Add(transpose.op, {fused}, transpose.name);
}

// The product kernels work in 32-bit lanes, and store floats or quantised numbers.
bool SuitsProducts(const Expr& expr) {
  const auto fits = [](const Term& term) { return SizeOf(term.dtype) <= 4; };
  return (expr.ResultType() == DType::kFloat32 || IsByte(expr.ResultType())) &&
         expr.terms.size() <= kMaxFusedTerms &&
         std::all_of(expr.terms.begin(), expr.terms.end(), fits);
}

}  // namespace

ValueId FuseLinear(Rewriter& rewriter, const Node& node) {
  const std::optional<Operation> operation = AsOperation(&node);
  if (!operation) return kNoValue;
  const ScalarOp op = operation->op;
  if (!Shifts(op) && op != ScalarOp::kMul && op != ScalarOp::kDiv) return kNoValue;
  const size_t sides = op == ScalarOp::kAdd || op == ScalarOp::kMul ? 2 : 1;

  for (size_t side = 0; side < sides; ++side) {
    const ValueId id = operation->args[side].value;
    if (id == kNoValue || id == operation->args[1 - side].value) continue;
    if (rewriter.Shape(id) != rewriter.Shape(node.outputs[0])) continue;
    const Argument& operand = operation->args[1 - side];
    const Node* before = rewriter.SoleProducer(id);
    const ValueId fused = OpAs<op::Transpose>(before)
                              ? FuseAboveTranspose(rewriter, op, *before, operand)
                              : Fuse(rewriter, op, id, operand);
    if (fused != kNoValue) return fused;
  }
  return kNoValue;
}

ValueId FuseAnyActivation(Rewriter& rewriter, const Node& node) {
  const auto* elementwise = node.op.As<op::Elementwise>();
  if (elementwise == nullptr || node.inputs.size() != 1) return kNoValue;
  const ValueId input = node.inputs[0];
  const Node* product = rewriter.SoleProducer(input);
  if (!IsProduct(product) || elementwise->expr.terms.size() > kMaxFusedTerms) return kNoValue;
  Op fused = product->op;
  Expr& activation = *fused.Activation();
  if (activation.Empty()) {
    if (rewriter.DTypeOf(input) != DType::kFloat32) return kNoValue;
    activation = elementwise->expr;
  } else {
    const auto result = static_cast<int32_t>(activation.terms.size() - 1);
    activation.Inline(elementwise->expr, {&result, 1});
  }
  if (!SuitsProducts(activation) || activation.ResultType() != elementwise->expr.ResultType()) {
    return kNoValue;
  }
  return rewriter.Add(std::move(fused), product->inputs, product->name);
}

ValueId FuseActivation(Rewriter& rewriter, const Node& node) {
  if (node.inputs.size() != 1 || IsByte(rewriter.DTypeOf(node.inputs[0]))) return kNoValue;
  return FuseAnyActivation(rewriter, node);
}

}  // namespace tensorrt::rule
