#include "onnx/support.h"

#include <set>
#include <string>

#include "base/error.h"
#include "onnx/custom_operator.h"
#include "onnx/operators.h"

namespace tensorrt::onnx {
namespace {

constexpr size_t kMaxListed = 200;

class Survey {
 public:
  Survey(const ModelProto& model, const FunctionTable& functions, const LoadOptions& options)
      : model_(model), functions_(functions), limits_(options.limits), kernels_(options.kernels) {}

  // Returns the number of nodes once all calls are inlined.
  int64_t Visit(const GraphProto& graph, const FunctionProto* function, int depth) {
    if (depth > limits_.max_nesting) {
      Fail(ErrorCode::kLimitExceeded,
           "functions call themselves, or nest over {} deep (Limits::max_nesting)",
           limits_.max_nesting);
    }
    int64_t count = 0;
    const auto add = [&](int64_t nodes) {
      if (nodes > limits_.max_nodes - count) {
        Fail(ErrorCode::kLimitExceeded, "the model expands to over {} nodes (Limits::max_nodes)",
             limits_.max_nodes);
      }
      count += nodes;
    };
    for (const NodeProto& node : graph.nodes) {
      add(1);
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) add(Visit(*attribute.graph, function, depth + 1));
      }
      if (FindCustomOperator(kernels_, node) != nullptr) continue;
      if (const FunctionProto* callee = functions_.Find(node)) {
        if (!sizes_.contains(callee)) sizes_[callee] = Visit(callee->body, callee, depth + 1);
        add(sizes_[callee]);
      } else {
        NoteIfUnsupported(node, OpsetOf(model_, function, node.domain));
      }
    }
    return count;
  }

  std::string Finish() const {
    const std::string attributes =
        attributes_.empty() ? "" : "; unknown attributes: " + Listed(attributes_);
    if (unsupported_.empty()) return attributes_.size() > 1 ? attributes : "";
    Fail(ErrorCode::kUnsupported, "unsupported operators: {}{}", Listed(unsupported_), attributes);
  }

 private:
  static std::string Listed(const std::set<std::string>& names) {
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
    return names.size() == kMaxListed ? list + ", and perhaps more" : list;
  }

  void NoteIfUnsupported(const NodeProto& node, int64_t opset) {
    if (node.domain.empty() && opset > kNewestOpset) {
      Fail(ErrorCode::kUnsupported, "the model uses opset {}, but the newest supported is {}",
           opset, kNewestOpset);
    }
    const Operator* op = FindOperator(node.domain, node.op_type);
    for (const AttributeProto& attribute : node.attributes) {
      if (op == nullptr || op->TakesAttribute(attribute.name, opset) ||
          attributes_.size() == kMaxListed)
        continue;
      attributes_.insert(fmt::format("{} of {}", Quoted(attribute.name), op->name));
    }
    if ((op != nullptr && opset >= op->since) || unsupported_.size() == kMaxListed) return;
    std::string name =
        Quoted(fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type));
    if (op != nullptr) name += fmt::format(" before opset {}", op->since);
    unsupported_.insert(std::move(name));
  }

  const ModelProto& model_;
  const FunctionTable& functions_;
  const Limits& limits_;
  const CustomKernels& kernels_;
  std::map<const FunctionProto*, int64_t> sizes_;
  std::set<std::string> unsupported_;
  std::set<std::string> attributes_;
};

}  // namespace

FunctionTable::FunctionTable(const ModelProto& model) {
  for (const FunctionProto& function : model.functions) {
    functions_[{function.domain, function.name, function.overload}] = &function;
  }
}

const FunctionProto* FunctionTable::Find(const NodeProto& node) const {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  return found == functions_.end() ? nullptr : found->second;
}

int64_t OpsetOf(const ModelProto& model, const FunctionProto* function, std::string_view domain) {
  // Of a domain that is listed twice, the highest version counts.
  std::optional<int64_t> highest;
  for (const OpsetProto& opset : function != nullptr ? function->opsets : model.opsets) {
    if (opset.domain == domain && highest < opset.version) highest = opset.version;
  }
  if (highest) return *highest;
  if (function != nullptr) return OpsetOf(model, nullptr, domain);
  if (domain.empty()) Fail(ErrorCode::kInvalidModel, "the model does not state its opset");
  return 1;
}

std::string CheckSupport(const ModelProto& model, const FunctionTable& functions,
                         const LoadOptions& options) {
  Survey survey(model, functions, options);
  survey.Visit(model.graph, nullptr, 0);
  return survey.Finish();
}

}  // namespace tensorrt::onnx
