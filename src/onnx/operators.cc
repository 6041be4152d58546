#include "onnx/operators.h"

#include <charconv>
#include <string>
#include <unordered_map>

#include "onnx/ops/families.h"

namespace tensorrt::onnx {

bool Operator::TakesAttribute(std::string_view attribute, int64_t opset) const {
  for (std::string_view rest = attributes; !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), entry.size() + 1));
    const size_t sign = entry.find_first_of("<>");
    if (entry.substr(0, sign) != attribute) continue;
    if (sign == std::string_view::npos) return true;
    int64_t bound = 0;
    std::from_chars(entry.data() + sign + 1, entry.data() + entry.size(), bound);
    return entry[sign] == '<' ? opset < bound : opset > bound;
  }
  return false;
}

void ForEachOperator(FunctionRef<void(const Operator&)> visit) {
  for (const auto family :
       {ActivationOperators, ArithmeticOperators,      AttentionOperators,
        CastOperators,       ControlFlowOperators,     ConvolutionOperators,
        GeneratorOperators,  IndexingOperators,        LinearAlgebraOperators,
        LossOperators,       MachineLearningOperators, NormalizationOperators,
        PoolingOperators,    QuantizationOperators,    QuantizedProductOperators,
        RecurrentOperators,  ReductionOperators,       ResizeOperators,
        SamplingOperators,   SelectionOperators,       ShapeOperators,
        SignalOperators,     SlicingOperators,         TransformerOperators,
        RandomOperators,     RetiredOperators,         SupportVectorOperators,
        TreeOperators}) {
    for (const Operator& op : family()) visit(op);
  }
}

const Operator* FindOperator(std::string_view domain, std::string_view name) {
  const Operator* found = nullptr;
  const size_t prefix = domain.empty() ? 0 : domain.size() + 1;
  ForEachOperator([&](const Operator& op) {
    if (op.name.size() == prefix + name.size() && op.name.ends_with(name) &&
        op.name.starts_with(domain) && op.name.rfind('.') + 1 == prefix) {
      found = &op;
    }
  });
  return found;
}

}  // namespace tensorrt::onnx
