#include <algorithm>
#include <optional>
#include <utility>

#include "bundle/expression.h"
#include "bundle/schedule.h"

namespace tensorrt::bundle {
namespace {

// Whether the step computes in floats, and its kernel has the slots `load` and `store`.
bool CanConvert(const Step& step) {
  const Op& op = step.call.op;
  return (op.Is<op::Pool>() || op.Is<op::Reduce>() || op.Is<op::Softmax>() ||
          op.Is<op::Normalize>() || op.Is<op::Resample>() || op.Is<op::Pad>()) &&
         step.call.inputs[0].type.dtype == DType::kFloat32;
}

Expr* LastExpression(Step& step) {
  auto* elementwise = step.call.op.As<op::Elementwise>();
  return elementwise != nullptr ? &elementwise->expr : step.call.op.Activation();
}

// What makes an 8-bit number, and a function of only that number, which together are `expr`.
std::optional<std::pair<Expr, Expr>> SplitAtEightBits(const Expr& expr) {
  auto cut = static_cast<int32_t>(expr.terms.size()) - 2;
  while (cut >= 0 && !IsByte(expr.terms[cut].dtype)) --cut;
  if (cut < 0) return std::nullopt;
  const Expr rest = expr.After(cut);
  if (rest.Empty()) return std::nullopt;
  return std::pair(Extract(expr, cut), Extract(rest, static_cast<int32_t>(rest.terms.size()) - 1));
}

class Narrower {
 public:
  explicit Narrower(Schedule& schedule)
      : graph_(schedule.graph), steps_(schedule.steps), readers_(graph_.values.size()) {
    for (Step& step : steps_) {
      for (const ValueId id : step.inputs) {
        if (id != kNoValue) readers_[id].push_back(&step);
      }
    }
    for (const ValueId id : graph_.main.results) readers_[id].push_back(nullptr);
  }

  void Run() {
    for (Step& step : steps_) DequantizeInReaders(step);
    for (Step& step : steps_) QuantizeInWriter(step);
    std::erase_if(steps_, [](const Step& step) { return step.outputs.empty(); });
  }

 private:
  static bool IsUnary(const Step& step) {
    return step.call.op.Is<op::Elementwise>() && step.inputs.size() == 1;
  }

  void DequantizeInReaders(Step& writer) {
    Expr* expr = LastExpression(writer);
    if (expr == nullptr) return;
    const ValueId id = writer.outputs[0];
    const auto converts = [id](const Step* reader) {
      return reader != nullptr && CanConvert(*reader) &&
             std::count(reader->inputs.begin() + 1, reader->inputs.end(), id) == 0;
    };
    if (!std::all_of(readers_[id].begin(), readers_[id].end(), converts)) return;
    const auto parts = SplitAtEightBits(*expr);
    if (!parts) return;

    *expr = parts->first;
    graph_[id].type.dtype = writer.call.outputs[0].type.dtype = expr->ResultType();
    const bool only_copies = IsUnary(writer) && expr->terms.back().op == ScalarOp::kInput;
    for (Step* reader : readers_[id]) {
      reader->load = parts->second;
      if (only_copies) reader->inputs[0] = writer.inputs[0];
    }
    if (only_copies) writer.outputs.clear();
  }

  void QuantizeInWriter(Step& writer) {
    if (writer.outputs.empty() || !CanConvert(writer)) return;
    const std::vector<Step*>& readers = readers_[writer.outputs[0]];
    if (readers.size() != 1 || readers[0] == nullptr || !IsUnary(*readers[0])) return;
    const Expr& expr = *LastExpression(*readers[0]);
    if (!IsByte(expr.ResultType())) return;
    writer.store = expr;
    writer.outputs = std::exchange(readers[0]->outputs, {});
  }

  Graph& graph_;
  std::vector<Step>& steps_;
  std::vector<std::vector<Step*>> readers_;  // By value; null stands for the model's caller.
};

}  // namespace

void KeepActivationsQuantized(Schedule& schedule) { Narrower(schedule).Run(); }

}  // namespace tensorrt::bundle
