#include <algorithm>
#include <numeric>
#include <utility>

#include "device/host_array.h"
#include "passes/fuse/dequantize.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

// Products of 8-bit numbers less their zero points fit int32 up to this many terms.
constexpr int64_t kMaxExactTerms = INT32_MAX / (255 * 255);

Op CastOp(DType from, DType to) {
  Expr expr;
  expr.Cast(expr.Input(0, from), to);
  return op::Elementwise{std::move(expr)};
}

// Whether the result is the greatest input under each window, of which there is always one.
bool PicksMaxima(const op::Pool& pool) {
  const op::Window& window = pool.window;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t padding = Max(window.pad_before[axis], window.pad_after[axis]).Highest();
    if (padding >= window.size[axis] || window.dilations[axis] != 1) return false;
  }
  return pool.kind == op::PoolKind::kMax;
}

}  // namespace

ValueId FuseDequantize(Rewriter& rewriter, const Node& node) {
  const auto* matmul = node.op.As<op::MatMul>();
  if (matmul == nullptr && !node.op.Is<op::Conv>()) return kNoValue;
  const std::optional<Dequantize> data = MatchDequantize(rewriter, node.inputs[op::kData]);
  if (!data || !data->zero.IsNumber() || !data->scale.IsNumber()) return kNoValue;
  const std::optional<Dequantize> weights = MatchDequantize(rewriter, node.inputs[op::kWeights]);
  if (!weights) return kNoValue;

  const Dims shape = rewriter.Shape(weights->data);
  size_t axis = 0;
  Dim terms = Product(std::span(shape).subspan(1));
  if (matmul != nullptr) {
    axis = shape.size() - (matmul->transpose_weights ? 2 : 1);
    terms = shape[shape.size() - (matmul->transpose_weights ? 1 : 2)];
  }
  const ValueId zero = AsVectorAlong(rewriter, weights->zero.ToValue(rewriter), shape, axis);
  const ValueId scale = AsVectorAlong(rewriter, weights->scale.ToValue(rewriter), shape, axis);
  if (zero == kNoValue || scale == kNoValue || terms.Highest() > kMaxExactTerms) return kNoValue;

  const auto narrowed = [&](ValueId point, ValueId like) {
    return rewriter.Add(CastOp(DType::kFloat32, rewriter.DTypeOf(like)), {point});
  };
  std::vector<ValueId> inputs = node.inputs;
  inputs.resize(op::kProductInputCount, kNoValue);
  inputs[op::kData] = data->data;
  inputs[op::kWeights] = weights->data;
  if (!data->zero.Is(0)) inputs[op::kDataZero] = narrowed(data->zero.ToValue(rewriter), data->data);
  if (!weights->zero.Is(0)) inputs[op::kWeightZero] = narrowed(zero, weights->data);
  inputs[op::kScale] = rewriter.Apply(ScalarOp::kMul, {scale, data->scale.ToValue(rewriter)});
  return rewriter.Add(node.op, std::move(inputs));
}

ValueId FuseIntegerCast(Rewriter& rewriter, const Node& node) {
  const auto cast = Match(rewriter, node.outputs[0], ScalarOp::kCast);
  if (!cast || rewriter.DTypeOf(node.outputs[0]) != DType::kFloat32) return kNoValue;
  const Node* product = rewriter.SoleProducer(cast->args[0].value);
  if (!IsProduct(product) || !IsByte(rewriter.DTypeOf(product->inputs[op::kData])) ||
      product->Input(op::kScale) != kNoValue) {
    return kNoValue;
  }
  std::vector<ValueId> inputs = product->inputs;
  inputs.resize(op::kProductInputCount, kNoValue);
  inputs[op::kScale] = rewriter.Reshape(rewriter.Real(1), {1});
  return rewriter.Add(product->op, std::move(inputs), product->name);
}

ValueId RemoveRequantize(Rewriter& rewriter, const Node& node) {
  if (!node.op.Is<op::Elementwise>() || node.inputs.size() != 1) return kNoValue;
  const DType dtype = rewriter.DTypeOf(node.inputs[0]);
  if (!IsByte(dtype) || rewriter.DTypeOf(node.outputs[0]) != dtype) return kNoValue;
  const NDArray all = HostArray({256}, dtype);
  const std::span<uint8_t> bytes = Elements<uint8_t>(all);
  std::iota(bytes.begin(), bytes.end(), 0);
  const ValueId table = rewriter.Add(node.op, {rewriter.Constant(all)});
  const bool is_identity =
      rewriter.IsConstant(table) &&
      std::equal(bytes.begin(), bytes.end(),
                 Elements<uint8_t>(rewriter.GetGraph()[table].constant).begin());
  return is_identity ? node.inputs[0] : kNoValue;
}

ValueId SelectBeforeDequantize(Rewriter& rewriter, const Node& node) {
  const auto* gather = node.op.As<op::Gather>();
  const auto* slice = node.op.As<op::Slice>();
  const auto* pool = node.op.As<op::Pool>();
  if (gather == nullptr && slice == nullptr && (pool == nullptr || !PicksMaxima(*pool))) {
    return kNoValue;
  }
  const std::optional<Dequantize> source = MatchDequantize(rewriter, node.inputs[0]);
  if (!source) return kNoValue;
  const bool keeps_order =
      source->zero.IsNumber() && source->scale.IsNumber() && source->scale.number > 0;
  if (pool != nullptr && !keeps_order) return kNoValue;

  const Dims shape = rewriter.Shape(source->data);
  const auto select = [&](ValueId id) {
    Dims own = PadToRank(rewriter.Shape(id), shape.size());
    if (Product(own) == 1 && id != source->data) return rewriter.Reshape(id, {});
    if (pool != nullptr) return rewriter.Add(node.op, {id});
    if (gather != nullptr && own[gather->axis] == shape[gather->axis]) {
      return rewriter.Add(node.op, {rewriter.Reshape(id, own), node.inputs[1]});
    }
    if (gather != nullptr) {
      own.insert(own.erase(own.begin() + gather->axis), rewriter.Rank(node.inputs[1]), 1);
      return rewriter.Reshape(id, own);
    }
    op::Slice part = *slice;
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (own[axis] == shape[axis]) continue;
      part.starts[axis] = 0;
      part.steps[axis] = part.shape[axis] = 1;
    }
    return rewriter.Add(std::move(part), {rewriter.Reshape(id, own)});
  };
  ValueId result =
      rewriter.Add(CastOp(rewriter.DTypeOf(source->data), DType::kFloat32), {select(source->data)});
  if (!source->zero.Is(0)) {
    result = rewriter.Apply(ScalarOp::kSub, {result, select(source->zero.ToValue(rewriter))});
  }
  return rewriter.Apply(ScalarOp::kMul, {result, select(source->scale.ToValue(rewriter))});
}

}  // namespace tensorrt::rule
