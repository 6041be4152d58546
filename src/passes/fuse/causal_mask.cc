#include <algorithm>
#include <optional>

#include "base/scalar.h"
#include "passes/match.h"
#include "passes/rules.h"

// Exporters spell a causal mask as a comparison of positions, or as a triangle of constants.

namespace tensorrt::rule {
namespace {

constexpr int kMaxDepth = 12;

// An integer tensor whose element at (i, j, ...) is offset + steps[0] * i + steps[1] * j + ...
struct Ramp {
  Dim offset;
  Dims steps;  // 0 along an axis of extent 1.

  bool IsLevel() const { return std::ranges::count(steps, Dim(0)) == std::ssize(steps); }
};

Ramp Weighted(Ramp a, const Dim& a_factor, Ramp b, const Dim& b_factor) {
  const size_t rank = std::max(a.steps.size(), b.steps.size());
  for (Ramp* ramp : {&a, &b}) ramp->steps.insert(ramp->steps.begin(), rank - ramp->steps.size(), 0);
  a.offset = a.offset * a_factor + b.offset * b_factor;
  for (size_t i = 0; i < rank; ++i) a.steps[i] = a.steps[i] * a_factor + b.steps[i] * b_factor;
  return a;
}

// Follows a reshape that only adds or drops axes of extent 1.
std::optional<Ramp> Regrouped(const Ramp& ramp, const Dims& from, const Dims& to) {
  Ramp result{ramp.offset, Dims(to.size(), 0)};
  size_t source = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    while (source < from.size() && from[source] == 1) ++source;
    if (source == from.size() || from[source] != to[axis]) return std::nullopt;
    result.steps[axis] = ramp.steps[source++];
  }
  return Product(from) == Product(to) ? std::optional(result) : std::nullopt;
}

std::optional<Ramp> RampOf(const Rewriter& rewriter, const Argument& argument, int depth = 0) {
  constexpr double kLargestNumber = 1 << 30;
  if (argument.IsNumber()) {
    if (!(std::abs(argument.number) < kLargestNumber)) return std::nullopt;
    return Ramp{static_cast<int64_t>(argument.number), {}};
  }
  const Node* node = rewriter.Producer(argument.value);
  if (node == nullptr || depth > kMaxDepth || rewriter.DTypeOf(argument.value) != DType::kInt64) {
    return std::nullopt;
  }
  const auto follow = [&](const Argument& other) { return RampOf(rewriter, other, depth + 1); };
  if (const auto* iota = node->op.As<op::Iota>()) return Ramp{0, {iota->count == 1 ? 0 : 1}};
  if (const auto* dims = node->op.As<op::DimValues>();
      dims != nullptr && dims->values.size() == 1) {
    return Ramp{dims->values[0], {0}};
  }
  // Lowerings check an index by looking it up in an Iota.
  if (node->op.Is<op::Gather>() && OpAs<op::Iota>(rewriter.Producer(node->inputs[0]))) {
    std::optional<Ramp> index = follow({node->inputs[1]});
    const auto is_negative = [](const Dim& dim) { return dim.Lowest() < 0; };
    if (index && !is_negative(index->offset) && std::ranges::none_of(index->steps, is_negative))
      return index;
  }
  if (node->op.Is<op::Reshape>() || node->op.Is<op::Slice>()) {
    std::optional<Ramp> ramp = follow({node->inputs[0]});
    const auto* slice = node->op.As<op::Slice>();
    if (!ramp) return std::nullopt;
    if (!slice)
      return Regrouped(*ramp, rewriter.Shape(node->inputs[0]), rewriter.Shape(argument.value));
    for (size_t axis = 0; axis < ramp->steps.size(); ++axis) {
      ramp->offset = ramp->offset + ramp->steps[axis] * slice->starts[axis];
      ramp->steps[axis] = slice->shape[axis] == 1 ? 0 : ramp->steps[axis] * slice->steps[axis];
    }
    return ramp;
  }
  const std::optional<Operation> operation = AsOperation(node);
  if (!operation || ArityOf(operation->op) != 2) return std::nullopt;
  std::optional<Ramp> a = follow(operation->args[0]);
  std::optional<Ramp> b = a ? follow(operation->args[1]) : std::nullopt;
  if (!b) return std::nullopt;
  if (operation->op == ScalarOp::kAdd) return Weighted(*a, 1, *b, 1);
  if (operation->op == ScalarOp::kSub) return Weighted(*a, 1, *b, -1);
  if (a->IsLevel()) std::swap(a, b);
  if (operation->op == ScalarOp::kMul && b->IsLevel()) return Weighted(*a, b->offset, *b, 0);
  return std::nullopt;
}

// Whether a constant is `inside` at and below the diagonal of its one matrix, and `outside` above.
bool IsTriangle(const Value& constant, double inside, double outside) {
  const Extents shape = ToExtents(constant.type.shape);
  if (shape.size() < 2 || ElementCount(shape) != shape.end()[-2] * shape.back()) return false;
  const void* data = constant.constant.GetNativePtr();
  for (int64_t i = 0, count = ElementCount(shape); i < count; ++i) {
    const bool is_inside = i % shape.back() <= i / shape.back();
    if (LoadReal(data, constant.type.dtype, i) != (is_inside ? inside : outside)) return false;
  }
  return true;
}

class MaskReader {
 public:
  MaskReader(Rewriter& rewriter, const op::Attention& attention)
      : rewriter_(rewriter), attention_(attention) {}

  // Splits a condition into its causal part and at most one other.
  bool Read(ValueId id, int depth = 0) {
    if (id == kNoValue || depth > kMaxDepth) return false;
    if (const auto both = Match(rewriter_, id, ScalarOp::kAnd)) {
      return Read(both->args[0].value, depth + 1) && Read(both->args[1].value, depth + 1);
    }
    if (!first_position && (first_position = FirstPositionOf(id))) return true;
    return std::exchange(other, id) == kNoValue;
  }

  // The p for which `id` is true just where key <= query + p.
  std::optional<Dim> FirstPositionOf(ValueId id) const {
    if (!Spans(id)) return std::nullopt;
    Dim shift = 0;
    const Node* node = rewriter_.Producer(id);
    if (const auto* slice = OpAs<op::Slice>(node)) {
      if (slice->steps.end()[-2] != 1 || slice->steps.back() != 1) return std::nullopt;
      shift = slice->starts.end()[-2] - slice->starts.back();
      id = node->inputs[0];
    }
    if (rewriter_.IsConstant(id)) {
      return IsTriangle(rewriter_.GetGraph()[id], 1, 0) ? std::optional(shift) : std::nullopt;
    }
    const std::optional<Operation> test = AsOperation(rewriter_.Producer(id));
    if (!test || (test->op != ScalarOp::kLess && test->op != ScalarOp::kLessOrEqual))
      return std::nullopt;
    const std::optional<Ramp> key = RampOf(rewriter_, test->args[0]);
    const std::optional<Ramp> query = key ? RampOf(rewriter_, test->args[1]) : std::nullopt;
    if (!query) return std::nullopt;
    const Ramp lead = Weighted(*key, 1, *query, -1);
    Dims wanted(lead.steps.size(), 0);
    wanted.back() = 1;
    wanted.end()[-2] = rewriter_.Shape(id).end()[-2] == 1 ? 0 : -1;
    if (lead.steps != wanted) return std::nullopt;
    return shift - lead.offset - (test->op == ScalarOp::kLess ? 1 : 0);
  }

  bool Spans(ValueId id) const {
    const Dims shape = rewriter_.Shape(id);
    return shape.size() >= 2 && shape.end()[-2] == attention_.queries &&
           shape.back() == attention_.keys;
  }

  // The [batch, 1, 1, total] flags of which `id` picks the first ones, as `flags[batch, key]` does.
  ValueId FlagsBehind(ValueId id) {
    const Dims shape = rewriter_.Shape(id);
    const Node* node = rewriter_.Producer(id);
    if (OpAs<op::Reshape>(node)) node = rewriter_.Producer(node->inputs[0]);
    const auto* gather = OpAs<op::Gather>(node);
    const Node* flat =
        gather != nullptr && gather->axis == 0 ? rewriter_.Producer(node->inputs[0]) : nullptr;
    if (!OpAs<op::Reshape>(flat) || shape != Dims{attention_.batch, 1, 1, attention_.keys})
      return id;
    const Dims flags = rewriter_.Shape(flat->inputs[0]);
    const std::optional<Ramp> index = RampOf(rewriter_, {node->inputs[1]});
    const bool matches = flags.size() == 2 && flags[0] == shape[0] && index && index->offset == 0 &&
                         rewriter_.Shape(node->inputs[1]) == shape &&
                         rewriter_.Shape(node->inputs[0])[0] == Product(flags) &&
                         index->steps == Dims{shape[0] == 1 ? 0 : flags[1], 0, 0, 1};
    return matches ? rewriter_.Reshape(flat->inputs[0], {flags[0], 1, 1, flags[1]}) : id;
  }

  std::optional<Dim> first_position;
  ValueId other = kNoValue;

 private:
  Rewriter& rewriter_;
  const op::Attention& attention_;
};

}  // namespace

ValueId FuseCausalMask(Rewriter& rewriter, const Node& node) {
  const auto* masked = node.op.As<op::Attention>();
  const ValueId mask = node.Input(op::kMask);
  if (masked == nullptr || mask == kNoValue || node.Input(op::kEnds) != kNoValue ||
      masked->ahead != masked->kUnlimited || masked->behind != masked->kUnlimited) {
    return kNoValue;
  }
  MaskReader reader(rewriter, *masked);
  double fill = 0;
  if (const Value& value = rewriter.GetGraph()[mask]; value.constant.Defined()) {
    if (!reader.Spans(mask) || masked->keys.Lowest() < 2 || masked->queries.Lowest() < 2)
      return kNoValue;
    fill = LoadReal(value.constant.GetNativePtr(), DType::kFloat32, 1);
    if (IsTriangle(value, 0, fill)) reader.first_position = 0;
  } else {
    const std::optional<Operation> select = Match(rewriter, mask, ScalarOp::kSelect);
    if (!select || !select->args[1].Is(0) || !select->args[2].IsNumber()) return kNoValue;
    fill = select->args[2].number;
    if (!reader.Read(select->args[0].value)) return kNoValue;
  }
  if (!reader.first_position || !(static_cast<float>(fill) <= masked->kHidden)) return kNoValue;

  op::Attention causal = *masked;
  causal.ahead = 0;
  causal.first_position = *reader.first_position;
  causal.hidden_score = static_cast<float>(fill);
  ValueId padding = kNoValue;
  if (reader.other != kNoValue) {
    const Dims shape = PadToRank(rewriter.Shape(reader.other), 4);
    if (shape[1] != 1 || shape[2] != 1) return kNoValue;
    const ValueId flags = reader.FlagsBehind(rewriter.Reshape(reader.other, shape));
    padding = rewriter.Apply(ScalarOp::kSelect, {flags, rewriter.Real(0), rewriter.Real(fill)});
    if (rewriter.Shape(padding) != shape)
      padding = rewriter.Add(op::Slice{Dims(4, 0), Dims(4, 1), shape}, {padding});
  }
  return rewriter.Add(std::move(causal), {node.inputs[0], node.inputs[1], node.inputs[2], padding});
}

}  // namespace tensorrt::rule
