#include <algorithm>
#include <optional>

#include "base/scalar.h"
#include "passes/ramp.h"
#include "passes/rules.h"

// Exporters spell a causal mask as a comparison of positions, or as a triangle of constants.

namespace tensorrt::rule {
namespace {

constexpr int kMaxDepth = 12;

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
    const std::optional<Ramp> margin = MarginOf(rewriter_, rewriter_.Producer(id));
    if (!margin) return std::nullopt;
    Dims wanted(margin->steps.size(), 0);
    wanted.back() = -1;
    wanted.end()[-2] = rewriter_.Shape(id).end()[-2] == 1 ? 0 : 1;
    return margin->steps == wanted ? std::optional(shift + margin->offset) : std::nullopt;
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
