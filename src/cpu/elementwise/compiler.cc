#include <algorithm>
#include <numeric>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/scalar.h"
#include "cpu/elementwise/formula.h"
#include "cpu/elementwise/patterns.h"

namespace tensorrt::cpu {
namespace {

constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }
constexpr DType ComputedAs(DType dtype) { return IsHalf(dtype) ? DType::kFloat32 : dtype; }

// The dtype in which every operation on `dtype` has a loop.
constexpr DType Widest(DType dtype) { return IsFloat(dtype) ? DType::kFloat64 : DType::kInt64; }

// A stop on the way between two dtypes that no single loop joins.
DType Between(DType from, DType to) {
  if (IsHalf(from) || IsHalf(to)) return DType::kFloat32;
  if (from == DType::kFloat64) return DType::kInt64;
  return SizeOf(from) == 8 && IsFloat(to) ? DType::kFloat64 : Widest(from);
}

}  // namespace

class Formula::Compiler {
 public:
  Compiler(const Expr& expr, Target target, Formula& formula)
      : terms_(expr.terms),
        target_(target),
        formula_(formula),
        finder_(expr),
        values_(terms_.size()) {}

  void Run() {
    const int32_t last = static_cast<int32_t>(terms_.size()) - 1;
    std::vector<std::optional<Pattern>> patterns(terms_.size());
    std::vector<char> needed(terms_.size());
    needed[last] = true;
    for (int32_t i = last; i >= 0; --i) {
      if (!needed[i]) continue;
      patterns[i] = finder_.Find(i);
      for (int32_t operand : OperandsOf(i, patterns[i])) {
        if (operand >= 0) needed[operand] = true;
      }
    }
    for (int32_t i = 0; i <= last; ++i) {
      if (needed[i]) values_[i] = CompileTerm(i, patterns[i]);
    }

    const Value result = Cast(values_[last], terms_[last].dtype);
    if (result.place != Place::kSlot || result.index != formula_.StepCount() - 1) {
      Emit(FindCast(result.dtype, result.dtype), {&result, 1}, result.dtype);
    }
    AssignSlots();
    Tabulate();
  }

 private:
  static Value MakeValue(Place place, DType dtype, int64_t index) {
    return {place, dtype, static_cast<int32_t>(index), static_cast<int32_t>(SizeOf(dtype))};
  }

  std::span<const int32_t> OperandsOf(int32_t term, const std::optional<Pattern>& pattern) const {
    if (pattern) return pattern->operands;
    return std::span(terms_[term].args).first(ArityOf(terms_[term].op));
  }

  Value CompileTerm(int32_t index, const std::optional<Pattern>& pattern) {
    const Term& term = terms_[index];
    if (term.op == ScalarOp::kInput) return MakeValue(Place::kInput, term.dtype, term.integer);
    if (term.op == ScalarOp::kConstant) return AddConstant(term);

    std::vector<Value> operands;
    for (int32_t operand : OperandsOf(index, pattern)) {
      if (operand < 0) {
        operands.push_back(
            AddConstant({.op = ScalarOp::kConstant, .real = *finder_.Constant(operand)}));
        continue;
      }
      Value& value = values_[operand];
      value = Cast(value, ComputedAs(value.dtype));
      operands.push_back(value);
    }
    if (pattern) {
      return Emit({FusedStep(target_, pattern->kind)}, operands, term.dtype, pattern->constants);
    }
    if (term.op == ScalarOp::kCast) return Cast(operands[0], term.dtype);

    const DType dtype = ComputedAs(term.dtype);
    if (term.op == ScalarOp::kPow) {
      const std::optional<double> exponent = finder_.Constant(term.args[1]);
      if (exponent == 2.0 || exponent == 3.0) {
        const Value square = Apply(ScalarOp::kMul, {operands[0], operands[0]}, dtype);
        return exponent == 2.0 ? square : Apply(ScalarOp::kMul, {square, operands[0]}, dtype);
      }
    }
    return Apply(term.op, std::move(operands), dtype);
  }

  Value AddConstant(const Term& term) {
    const DType dtype = ComputedAs(term.dtype);
    uint64_t& bytes = formula_.constants_.emplace_back();
    if (IsFloat(dtype)) {
      StoreReal(&bytes, dtype, 0, term.real);
    } else {
      StoreInteger(&bytes, dtype, 0, term.integer);
    }
    return MakeValue(Place::kConstant, dtype, std::ssize(formula_.constants_) - 1);
  }

  Value Apply(ScalarOp op, std::vector<Value> operands, DType result) {
    const DType dtype = operands.back().dtype;
    const BlockFunction narrow = NarrowStep(target_, op, dtype);
    const Loop loop{VectorStep(target_, op, dtype),
                    narrow != nullptr ? narrow : WideStep(op, dtype)};
    if (loop) return Emit(loop, operands, result);

    const DType wide = Widest(dtype);
    if (wide == dtype)
      Fail(ErrorCode::kInternal, "no CPU loop has {} of {}", NameOf(op), NameOf(dtype));
    for (Value& operand : operands) operand = Cast(operand, wide);
    const bool compares =
        op == ScalarOp::kEqual || op == ScalarOp::kLess || op == ScalarOp::kLessOrEqual;
    return Cast(Apply(op, operands, compares ? DType::kBool : wide), result);
  }

  Loop FindCast(DType from, DType to) const {
    return {VectorCast(target_, from, to), WideCast(from, to)};
  }

  Value Cast(Value value, DType to) {
    const DType from = value.dtype;
    if (from == to || (IsInteger(from) && IsInteger(to) && SizeOf(from) == SizeOf(to))) {
      return MakeValue(value.place, to, value.index);
    }
    if (const Loop loop = FindCast(from, to)) return Emit(loop, {&value, 1}, to);
    return Cast(Cast(value, Between(from, to)), to);
  }

  // Until slots are assigned, a result's index is that of its step.
  Value Emit(Loop loop, std::span<const Value> operands, DType dtype,
             const FusedConstants& constants = {}) {
    Step step{loop,
              {},
              static_cast<int>(operands.size()),
              MakeValue(Place::kSlot, dtype, formula_.StepCount()),
              constants};
    std::copy(operands.begin(), operands.end(), step.operands.begin());
    formula_.steps_.push_back(step);
    return step.result;
  }

  void AssignSlots() {
    std::vector<Step>& steps = formula_.steps_;
    std::vector<int> reads_left(steps.size());
    for (const Step& step : steps) {
      for (const Value& operand : step.operands) {
        if (operand.place == Place::kSlot) ++reads_left[operand.index];
      }
    }

    std::vector<int32_t> free_slots;
    int32_t slots = 0;
    int64_t widest = 1;
    for (Step& step : steps) {
      // A result never shares a slot with an operand, whose elements may be narrower or fewer.
      if (&step != &steps.back()) {
        if (free_slots.empty()) free_slots.push_back(slots++);
        step.result.index = free_slots.back();
        free_slots.pop_back();
        widest = std::max<int64_t>(widest, step.result.bytes);
      }
      for (Value& operand : step.operands) {
        if (operand.place != Place::kSlot) continue;
        const bool is_last_read = --reads_left[operand.index] == 0;
        operand.index = steps[operand.index].result.index;
        if (is_last_read) free_slots.push_back(operand.index);
      }
    }
    if (slots > kMaxSlots) {
      Fail(ErrorCode::kUnsupported, "an expression needs {} values at once, but the CPU holds {}",
           slots, kMaxSlots);
    }
    if (slots == 0) return;

    // Longer tiles would leave memory idle while the later steps run.
    constexpr int64_t kLongestTile = 1024;
    formula_.slot_bytes_ = std::min(kLongestTile * widest, kWorkspaceBytes / slots / 64 * 64);
    formula_.tile_elements_ = formula_.slot_bytes_ / widest;
  }

  // A function from one byte to another, as a quantised activation is, becomes a table.
  void Tabulate() {
    const auto input = std::ranges::find(terms_, ScalarOp::kInput, &Term::op);
    if (formula_.StepCount() < 2 || std::ranges::count(terms_, ScalarOp::kInput, &Term::op) != 1 ||
        input->integer != 0 || SizeOf(input->dtype) != 1 || SizeOf(terms_.back().dtype) != 1) {
      return;
    }
    std::array<uint8_t, 256> all;
    std::iota(all.begin(), all.end(), 0);
    std::vector<uint64_t> table(all.size() / sizeof(uint64_t));
    const Source source{all.data(), 0, 1};
    formula_.Evaluate(&source, table.data(), 0, 1, all.size());

    formula_.constants_ = std::move(table);
    formula_.steps_.clear();
    formula_.tile_elements_ = INT64_MAX;
    const Value operands[] = {MakeValue(Place::kInput, input->dtype, 0),
                              MakeValue(Place::kConstant, DType::kUInt8, 0)};
    Emit({FusedStep(target_, Fused::kLookUp)}, operands, terms_.back().dtype);
  }

  const std::vector<Term>& terms_;
  Target target_;
  Formula& formula_;
  PatternFinder finder_;
  std::vector<Value> values_;  // By term. A half is widened when something first reads it.
};

Formula::Formula(const Expr& expr, Target target) { Compiler(expr, target, *this).Run(); }

}  // namespace tensorrt::cpu
