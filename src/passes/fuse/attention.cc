#include <algorithm>
#include <cmath>
#include <utility>

#include "passes/fuse/access_pattern.h"
#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {
namespace {

constexpr size_t kMaxScoreSteps = 8;
constexpr size_t kMaxViewSteps = 12;

// The factor, if `id` is a tensor times or over a number. It then becomes that tensor.
std::optional<double> PeelFactor(const Rewriter& rewriter, ValueId& id) {
  auto operation = Match(rewriter, id, ScalarOp::kMul);
  if (!operation) operation = Match(rewriter, id, ScalarOp::kDiv);
  if (!operation || operation->args[0].IsNumber() || !operation->args[1].IsNumber()) {
    return std::nullopt;
  }
  const double number = operation->args[1].number;
  const double factor = operation->op == ScalarOp::kMul ? number : 1 / number;
  if (!(factor > 1e-9 && factor < 1e9)) return std::nullopt;
  id = operation->args[0].value;
  return factor;
}

const op::MatMul* AsBareMatMul(const Rewriter& rewriter, const Node* node) {
  const auto* matmul = OpAs<op::MatMul>(node);
  const bool is_bare = matmul != nullptr && matmul->activation.Empty() &&
                       rewriter.DTypeOf(node->inputs[0]) == DType::kFloat32 &&
                       std::all_of(node->inputs.begin() + 2, node->inputs.end(),
                                   [](ValueId id) { return id == kNoValue; });
  return is_bare ? matmul : nullptr;
}

Dims Leading(const Dims& shape) { return {shape.begin(), shape.end() - 2}; }

// The input of a reshape that keeps the last two axes, or else `id`.
ValueId SkipReshape(const Rewriter& rewriter, ValueId id) {
  const Node* node = rewriter.SoleProducer(id);
  if (!OpAs<op::Reshape>(node)) return id;
  const Dims from = rewriter.Shape(node->inputs[0]);
  const Dims to = rewriter.Shape(id);
  const bool keeps_matrices =
      from.size() >= 2 && to.size() >= 2 && std::equal(from.end() - 2, from.end(), to.end() - 2);
  return keeps_matrices ? node->inputs[0] : id;
}

// One thing that happens to the scores between the first product and the softmax.
struct ScoreStep {
  ValueId result;
  double factor = 1;
  ValueId operand = kNoValue;  // What is added, or the condition of a selection.
  std::optional<double> fill{};
  bool fills_if_true = false;
};

// Follows the scores back to their product, and lists the steps in running order.
const Node* FindScores(const Rewriter& rewriter, ValueId id, std::vector<ScoreStep>& steps,
                       size_t depth = 0) {
  id = SkipReshape(rewriter, id);
  const Node* node = rewriter.SoleProducer(id);
  if (node == nullptr || depth > kMaxScoreSteps) return nullptr;
  if (AsBareMatMul(rewriter, node) != nullptr) return node;

  const auto follow = [&](ValueId scores, const ScoreStep& step) -> const Node* {
    if (scores == kNoValue || rewriter.Rank(scores) < 2) return nullptr;
    const Node* product = FindScores(rewriter, scores, steps, depth + 1);
    if (product != nullptr) steps.push_back(step);
    return product;
  };
  ValueId unscaled = id;
  if (const auto factor = PeelFactor(rewriter, unscaled)) return follow(unscaled, {id, *factor});

  const std::optional<Operation> operation = AsOperation(node);
  if (!operation) return nullptr;
  const auto& [a, b, c] = operation->args;
  if (operation->op == ScalarOp::kAdd && b.Is(0)) return follow(a.value, {id});  // An empty mask.
  if (operation->op == ScalarOp::kAdd && !a.IsNumber() && !b.IsNumber() && a.value != b.value) {
    const Node* product = follow(a.value, {id, 1, b.value});
    return product != nullptr ? product : follow(b.value, {id, 1, a.value});
  }
  if (operation->op == ScalarOp::kSelect && !a.IsNumber()) {
    const bool fills_if_true = b.IsNumber();
    const Argument& fill = fills_if_true ? b : c;
    if (!fill.IsNumber()) return nullptr;
    return follow((fills_if_true ? c : b).value, {id, 1, a.value, fill.number, fills_if_true});
  }
  return nullptr;
}

// Whether every selection's fill is still low enough at the softmax to be told from a term.
bool FillsHideScores(const std::vector<ScoreStep>& steps) {
  double factor = 1;
  for (auto step = steps.rbegin(); step != steps.rend(); factor *= step++->factor) {
    if (step->fill && !(static_cast<float>(*step->fill * factor) <= op::Attention::kHidden))
      return false;
  }
  return true;
}

// The input of select(isnan(p), 0, p), with which PyTorch zeroes fully masked rows.
ValueId WithoutNanGuard(const Rewriter& rewriter, ValueId id) {
  const auto select = Match(rewriter, id, ScalarOp::kSelect);
  if (!select) return id;
  const auto negation = Match(rewriter, select->args[0].value, ScalarOp::kNot);
  const auto is_number =
      Match(rewriter, (negation ? negation : select)->args[0].value, ScalarOp::kEqual);
  const ValueId kept = select->args[negation ? 2 : 1].value;
  const bool matches = is_number && kept != kNoValue && select->args[negation ? 1 : 2].Is(0) &&
                       is_number->args[0].value == kept && is_number->args[1].value == kept;
  return matches ? kept : id;
}

// Attention takes no negative strides.
bool IsForwardView(const Node* node) {
  const auto* slice = OpAs<op::Slice>(node);
  if (slice == nullptr) return OpAs<op::Reshape>(node) || OpAs<op::Transpose>(node);
  return std::all_of(slice->steps.begin(), slice->steps.end(),
                     [](const Dim& step) { return step.Lowest() >= 0; });
}

// Queries, keys or values as [batch, heads, rows, depth], found as far back as strides can reach.
struct HeadOperand {
  ValueId base = kNoValue;
  op::HeadView view{};
  Dim heads{};  // Fewer than the queries have, if groups of them share one.
  double factor = 1;
};

class OperandFinder {
 public:
  // `id` is [..., rows, depth], or [..., depth, rows] if `is_transposed`.
  OperandFinder(const Rewriter& rewriter, ValueId id, bool is_transposed, bool may_scale)
      : id_(id), shape_(rewriter.Shape(id)) {
    for (size_t axis = 0; axis < shape_.size(); ++axis) perm_.push_back(static_cast<int>(axis));
    if (is_transposed) {
      std::swap(perm_[perm_.size() - 2], perm_.back());
      std::swap(shape_[shape_.size() - 2], shape_.back());
    }
    sources_.push_back({id, rewriter.Shape(id)});
    while (sources_.size() <= kMaxViewSteps) {
      const Node* node = rewriter.Producer(id);
      Source source{.factor = sources_.back().factor};
      if (IsForwardView(node)) {
        id = node->inputs[0];
        source.move = &node->op;
      } else if (const auto factor = may_scale ? PeelFactor(rewriter, id) : std::nullopt) {
        source.factor *= *factor;
      } else {
        break;
      }
      source.id = id;
      source.shape = rewriter.Shape(id);
      sources_.push_back(std::move(source));
    }
  }

  Dims Leading() const { return rule::Leading(shape_); }
  const Dim& Rows() const { return shape_[shape_.size() - 2]; }
  const Dim& Depth() const { return shape_.back(); }

  // How the leading axes, taken as one, fall into batch and heads.
  Dims SplitLeading() const {
    const Dim count = Product(Leading());
    for (size_t source = sources_.size(); source-- > 0;) {
      const std::optional<AccessPattern> pattern = PatternIn(source, {count, Rows(), Depth()});
      if (!pattern) continue;
      const Runs runs = Coalesce(pattern->axes[0]);
      if (runs.size() == 2) return {runs[0].extent, runs[1].extent};
      const Runs& rows = pattern->axes[1];
      if (runs.size() == 1 && rows.size() == 1 && runs[0].stride != rows[0].stride * Rows()) {
        return {1, count};
      }
      break;
    }
    return {count, 1};
  }

  // `own` is its batch and heads, which broadcast to those of the attention, `frame`.
  HeadOperand Find(Rewriter& rewriter, const Dims& own, const Dims& frame, bool may_group) const {
    const Dims shape = {own[0], own[1], Rows(), Depth()};
    for (size_t source = sources_.size(); source-- > 0;) {
      const std::optional<AccessPattern> pattern = PatternIn(source, shape);
      std::optional<HeadOperand> operand =
          pattern ? View(*pattern, shape, frame, may_group) : std::nullopt;
      if (!operand) continue;
      operand->base = sources_[source].id;
      operand->factor = sources_[source].factor;
      return *operand;
    }
    HeadOperand operand = *View(AccessPattern::RowMajor(shape), shape, frame, may_group);
    operand.base = rewriter.Transpose(id_, perm_);
    return operand;
  }

 private:
  struct Source {
    ValueId id = kNoValue;
    Dims shape{};
    const Op* move = nullptr;  // Leads to the source before it in the list.
    double factor = 1;
  };

  std::optional<AccessPattern> PatternIn(size_t source, const Dims& shape) const {
    AccessPattern pattern = AccessPattern::RowMajor(sources_[source].shape);
    for (; source > 0; --source) {
      const Op* move = sources_[source].move;
      if (move != nullptr && !pattern.Follow(*move)) return std::nullopt;
    }
    pattern.Follow(op::Transpose{perm_});
    return pattern.Reshape(shape) ? std::optional(pattern) : std::nullopt;
  }

  static std::optional<HeadOperand> View(const AccessPattern& pattern, const Dims& shape,
                                         const Dims& frame, bool may_group) {
    HeadOperand operand{.heads = frame[1]};
    Dims strides;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Runs runs = Coalesce(pattern.axes[axis]);
      if (axis == 1 && may_group && runs.size() == 2 && runs[1].stride == 0 &&
          shape[1] == frame[1]) {
        operand.heads = runs[0].extent;
        runs.pop_back();
      }
      if (runs.size() > 1) return std::nullopt;
      strides.push_back(runs.empty() ? 0 : runs[0].stride);
      if (axis < frame.size())
        strides.back() = strides.back() * RepeatStep(shape[axis], frame[axis]);
    }
    if (shape[3] != 1 && strides[3] != 1) return std::nullopt;
    operand.view = {pattern.offset, strides[0], strides[1], strides[2]};
    return operand;
  }

  ValueId id_;
  Dims shape_;
  std::vector<int> perm_;
  std::vector<Source> sources_;  // From the operand backwards.
};

// `mask`, which broadcasts to scores of shape `scores`, at rank 4 for scores of `frame` instead.
ValueId Reframe(Rewriter& rewriter, ValueId mask, const Dims& scores, const Dims& frame) {
  Dims shape = PadToRank(rewriter.Shape(mask), scores.size());
  const size_t leading = scores.size() - 2;
  const size_t batch_axes = leading > 0 && scores[leading - 1] == frame[1] ? leading - 1 : leading;
  Dims result = {1, 1, shape[leading], shape[leading + 1]};
  if (batch_axes < leading) result[1] = shape[batch_axes];
  if (Product(std::span(shape).first(batch_axes)) != 1) {
    std::copy_n(scores.begin(), batch_axes, shape.begin());
    result[0] = frame[0];
    if (batch_axes == leading) result[1] = frame[1];
  }
  return rewriter.Reshape(rewriter.Repeat(mask, shape), std::move(result));
}

// What the steps make of scores that are all zero, or kNoValue if that is zero.
ValueId BuildMask(Rewriter& rewriter, const std::vector<ScoreStep>& steps, const Dims& frame,
                  bool is_reshaped) {
  ValueId mask = kNoValue;
  for (const ScoreStep& step : steps) {
    if (step.operand == kNoValue) {
      if (mask != kNoValue)
        mask = rewriter.Apply(ScalarOp::kMul, {mask, rewriter.Real(step.factor)});
      continue;
    }
    const ValueId operand =
        is_reshaped ? Reframe(rewriter, step.operand, rewriter.Shape(step.result), frame)
                    : rewriter.Reshape(step.operand, PadToRank(rewriter.Shape(step.operand), 4));
    if (step.fill) {
      std::vector<ValueId> args = {operand, mask == kNoValue ? rewriter.Real(0) : mask,
                                   rewriter.Real(*step.fill)};
      if (step.fills_if_true) std::swap(args[1], args[2]);
      mask = rewriter.Apply(ScalarOp::kSelect, std::move(args));
    } else {
      mask = mask == kNoValue ? operand : rewriter.Apply(ScalarOp::kAdd, {mask, operand});
    }
  }
  return mask;
}

}  // namespace

ValueId FuseAttention(Rewriter& rewriter, const Node& node) {
  const op::MatMul* second = AsBareMatMul(rewriter, &node);
  if (second == nullptr || second->transpose_data || rewriter.Uses(node.inputs[0]) != 1) {
    return kNoValue;
  }
  const ValueId guarded = SkipReshape(rewriter, node.inputs[0]);
  const ValueId weights = WithoutNanGuard(rewriter, guarded);
  const Node* softmax = rewriter.Producer(weights);
  const auto* kind = OpAs<op::Softmax>(softmax);
  // The guard reads the weights twice. With more readers, fusing would compute them twice.
  if (kind == nullptr || kind->log || kind->axis != rewriter.Rank(weights) - 1 ||
      rewriter.Uses(guarded) != 1 || rewriter.Uses(weights) > 2) {
    return kNoValue;
  }
  std::vector<ScoreStep> steps;
  const Node* first = FindScores(rewriter, softmax->inputs[0], steps);
  if (first == nullptr || !FillsHideScores(steps)) return kNoValue;

  const op::MatMul& scores = *first->op.As<op::MatMul>();
  const OperandFinder q(rewriter, first->inputs[0], scores.transpose_data, /*may_scale=*/true);
  const OperandFinder k(rewriter, first->inputs[1], !scores.transpose_weights, /*may_scale=*/true);
  const OperandFinder v(rewriter, node.inputs[1], second->transpose_weights, /*may_scale=*/false);
  const Dims output = rewriter.Shape(node.outputs[0]);
  if (k.Rows() != v.Rows() || output[output.size() - 2] != q.Rows() || k.Rows() == 0 ||
      q.Depth() == 0 || Product(output) == 0) {
    return kNoValue;
  }

  // Where all is at rank 4, batch and heads may broadcast. Otherwise they are spelled differently
  // along the way, and only their product can be compared.
  std::vector<ValueId> stages = {first->outputs[0], weights, node.inputs[0], node.outputs[0]};
  for (const ScoreStep& step : steps) stages.push_back(step.result);
  const auto is_reshape = [&](ValueId id) { return SkipReshape(rewriter, id) != id; };
  bool is_reshaped =
      output.size() != 4 || is_reshape(node.inputs[0]) || is_reshape(softmax->inputs[0]);
  for (const ScoreStep& step : steps) {
    for (ValueId input : rewriter.Producer(step.result)->inputs) {
      is_reshaped |= input != step.operand && is_reshape(input);
    }
  }
  Dims frame = Leading(output);
  if (is_reshaped) {
    const Dim count = Product(frame);
    for (ValueId stage : stages) {
      if (Product(Leading(rewriter.Shape(stage))) != count) return kNoValue;
    }
    for (const OperandFinder* operand : {&q, &k, &v}) {
      if (Product(operand->Leading()) != count) return kNoValue;
    }
    if (frame.size() != 2) frame = q.Leading().size() == 2 ? q.Leading() : q.SplitLeading();
  }
  const auto find = [&](const OperandFinder& operand, bool may_group) {
    return operand.Find(rewriter, is_reshaped ? frame : PadToRank(operand.Leading(), 2), frame,
                        may_group);
  };
  const HeadOperand queries = find(q, false);
  HeadOperand keys = find(k, true);
  HeadOperand values = find(v, true);
  if (keys.heads != values.heads) {
    keys = find(k, false);
    values = find(v, false);
  }

  double scale = queries.factor * keys.factor;
  for (const ScoreStep& step : steps) scale *= step.factor;
  op::Attention attention{
      .batch = frame[0],
      .heads = frame[1],
      .key_heads = keys.heads,
      .queries = q.Rows(),
      .keys = k.Rows(),
      .depth = q.Depth(),
      .value_depth = v.Depth(),
      .q = queries.view,
      .k = keys.view,
      .v = values.view,
      .scale = static_cast<float>(scale),
      .zero_masked_rows = weights != guarded,
      .mask_replaces =
          std::any_of(steps.begin(), steps.end(), [](auto& step) { return step.fill.has_value(); }),
      .zero_nan_rows = weights != guarded};
  const ValueId mask = BuildMask(rewriter, steps, frame, is_reshaped);
  const ValueId fused =
      rewriter.Add(std::move(attention), {queries.base, keys.base, values.base, mask});
  return rewriter.Reshape(rewriter.Transpose(fused, {0, 2, 1, 3}), output);
}

}  // namespace tensorrt::rule
