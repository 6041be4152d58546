#include <cmath>
#include <numbers>

#include "passes/match.h"
#include "passes/rules.h"

namespace tensorrt::rule {

ValueId MendExportedAtan2(Rewriter& rewriter, const Node& node) {
  using enum ScalarOp;
  const auto match = [&](const std::optional<Operation>& parent, int argument, ScalarOp op) {
    return parent ? Match(rewriter, parent->args[argument].value, op) : std::nullopt;
  };
  const std::optional<Operation> angle = AsOperation(&node);
  if (!angle || angle->op != kSelect) return kNoValue;
  const auto is_left = match(angle, 0, kLess), turned = match(angle, 1, kSelect);
  const auto slope = match(match(angle, 2, kAtan), 0, kDiv), is_above = match(turned, 0, kLess);
  const auto up = match(turned, 1, kAdd), down = match(turned, 2, kSub);
  if (!is_left || !slope || !is_above || !up || !down) return kNoValue;
  const ValueId y = slope->args[0].value, x = slope->args[1].value, near = angle->args[2].value;
  const auto is_half_turn = [&](const Operation& turn) {
    return turn.args[0].value == near && turn.args[1].IsNumber() &&
           std::abs(turn.args[1].number - std::numbers::pi) < 1e-6;
  };
  if (x == kNoValue || y == kNoValue || rewriter.DTypeOf(x) != DType::kFloat32 ||
      is_left->args[0].value != x || !is_left->args[1].Is(0) || !is_above->args[0].Is(0) ||
      is_above->args[1].value != y || !is_half_turn(*up) || !is_half_turn(*down)) {
    return kNoValue;
  }
  const ValueId zero = rewriter.Real(0);
  const ValueId is_origin =
      rewriter.Apply(kAnd, {rewriter.Apply(kEqual, {x, zero}), rewriter.Apply(kEqual, {y, zero})});
  const ValueId far = rewriter.Apply(
      kSelect, {rewriter.Apply(kLess, {y, zero}), turned->args[2].value, turned->args[1].value});
  return rewriter.Apply(
      kSelect, {angle->args[0].value, far, rewriter.Apply(kSelect, {is_origin, zero, near})});
}

}  // namespace tensorrt::rule
