#include "onnx/import.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "onnx/custom_operator.h"
#include "onnx/forks.h"
#include "onnx/model_inputs.h"
#include "onnx/op_context.h"
#include "onnx/support.h"
#include "onnx/tensor_reader.h"

namespace tensorrt::onnx {
namespace {

// What all scopes share.
struct Session {
  const ModelProto& model;
  const FunctionTable& functions;
  TensorReader& reader;
  Emitter& make;
  const std::map<std::string, NDArray>& weights;
  const CustomKernels& kernels;
  bool shortens_formulas;  // Of extents. That hides which are equal, so it is a last resort.
};

// The call of a function that is being inlined; empty in the main graph.
struct Frame {
  const FunctionProto* function = nullptr;
  std::span<const Attribute> attributes{};
};

// The names of one graph, subgraph or function body.
class Scope final : public Surroundings {
 public:
  Scope(const Session& session, const GraphProto& graph, const Scope* outer, Frame frame, int depth)
      : session_(session),
        graph_(graph),
        outer_(outer),
        frame_(frame),
        depth_(depth),
        values_(session.make, graph) {
    const int limit = session.make.Bounds().max_nesting;
    if (depth > limit) {
      Fail(ErrorCode::kLimitExceeded,
           "subgraphs and functions nest over {} deep (Limits::max_nesting)", limit);
    }
  }

  /// An absent input takes the initializer of its name, if there is one. For `open_ranks`, see
  /// `Forks::Finish`.
  Tensors Lower(const Tensors& inputs, std::vector<size_t>* open_ranks = nullptr) {
    std::unordered_map<std::string_view, const TensorProto*> last_listed;
    for (const auto& [name, tensor] : graph_.initializers) last_listed[name] = &tensor;
    for (const auto& [name, tensor] : graph_.initializers) {
      if (last_listed[name] != &tensor) continue;
      try {
        if (depth_ > 0) session_.make.CountStep();
        Define(name, ReadInitializer(name, tensor));
      } catch (...) {
        RethrowWithContext("initializer " + Quoted(name));
      }
    }
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const std::string_view name = graph_.inputs[i].name;
      if (i < inputs.size() && inputs[i]) {
        Define(name, inputs[i]);
      } else {
        values_.Define(name, {});
      }
    }
    values_.LowerNodes([this](const NodeProto& node) { LowerNode(node); });
    const auto find_outputs = [this] {
      Tensors outputs;
      for (const ValueInfoProto& output : graph_.outputs) outputs.push_back(Find(output.name));
      return outputs;
    };
    return values_.Finish(find_outputs, open_ranks);
  }

  Tensor ReadConstant(const TensorProto& tensor) override {
    if (const auto labels = TensorReader::ReadTexts(tensor); !labels.empty()) {
      session_.make.SetLabels(labels);
      return session_.make.Integers(ToDims(AxisRange(0, static_cast<int>(labels.size()))));
    }
    const DecodedTensor decoded = session_.reader.Read(tensor);
    const Tensor constant = session_.make.Constant(decoded.data);
    constant->narrow_bits = decoded.narrow_bits;
    return constant;
  }

  Tensors LowerSubgraph(const GraphProto& graph, const Tensors& inputs) override {
    if (inputs.size() > graph.inputs.size()) {
      Fail(ErrorCode::kInvalidModel, "a subgraph takes {} inputs, but is given {}",
           graph.inputs.size(), inputs.size());
    }
    return Scope(session_, graph, this, frame_, depth_ + 1).Lower(inputs);
  }

 private:
  Tensor ReadInitializer(std::string_view name, const TensorProto& tensor) {
    if (depth_ > 0) return ReadConstant(tensor);
    const auto given = session_.weights.find(std::string(name));
    const Tensor constant =
        given == session_.weights.end()
            ? ReadConstant(tensor)
            : AttachWeight(given->second, session_.reader.TypeOf(tensor), session_.make);
    return session_.make.AsWeight(constant, name);
  }

  void Define(std::string_view name, Tensor value) {
    if (!values_.Define(name, value)) {
      Fail(ErrorCode::kInvalidModel, "the tensor {} is defined twice", Quoted(name));
    }
    if (!value) return;
    session_.make.CheckRank(value.Rank());
    session_.make.SetName(value, name);
  }

  Tensor Find(std::string_view name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
      if (const std::optional<Tensor> found = scope->values_.Find(name)) return *found;
    }
    Fail(ErrorCode::kInvalidModel, "the tensor {} is not defined, or depends on itself",
         Quoted(name));
  }

  // Null if it refers to an attribute that the call leaves out.
  const AttributeProto* Resolve(const AttributeProto& attribute) const {
    if (attribute.reference.empty()) return &attribute;
    Check(frame_.function != nullptr, "an attribute is a reference outside any function");
    for (const Attribute& given : frame_.attributes) {
      if (given.name == attribute.reference) return given.value;
    }
    for (const AttributeProto& declared : frame_.function->attributes) {
      if (declared.name == attribute.reference && declared.type != AttributeType::kUndefined) {
        return &declared;
      }
    }
    return nullptr;
  }

  static void CheckSignature(const OpContext& context, size_t max_inputs,
                             FunctionRef<bool(std::string_view)> takes_attribute) {
    const auto is_given = [](Tensor input) { return static_cast<bool>(input); };
    if (context.inputs.size() > max_inputs &&
        std::ranges::any_of(std::span(context.inputs).subspan(max_inputs), is_given)) {
      Fail(ErrorCode::kInvalidModel, "it takes at most {} inputs, but is given {}", max_inputs,
           context.inputs.size());
    }
    for (const Attribute& attribute : context.attributes) {
      if (takes_attribute(attribute.name)) continue;
      Fail(ErrorCode::kUnsupported, "the attribute {} is unknown at opset {}",
           Quoted(attribute.name), context.opset);
    }
  }

  void Call(const FunctionProto& function, OpContext& context) const {
    CheckSignature(context, function.body.inputs.size(), [&](std::string_view name) {
      return std::any_of(function.attributes.begin(), function.attributes.end(),
                         [&](const AttributeProto& declared) { return declared.name == name; });
    });
    Scope body(session_, function.body, nullptr, {&function, context.attributes}, depth_ + 1);
    context.SetOutputs(body.Lower(context.inputs));
  }

  static void Apply(const Operator& op, OpContext& context) {
    CheckSignature(context, op.max_inputs,
                   [&](std::string_view name) { return op.TakesAttribute(name, context.opset); });
    if (const Tensor first = op.lower(context)) context.SetOutput(0, first);
  }

  void LowerNode(const NodeProto& node) {
    Emitter& make = session_.make;
    const std::string_view name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    const std::string_view outer_name = make.SetNodeName(name);
    try {
      OpContext context{make, *this, node, OpsetOf(session_.model, frame_.function, node.domain)};
      for (const std::string_view input : node.inputs) {
        context.inputs.push_back(input.empty() ? Tensor() : Find(input));
      }
      for (const AttributeProto& attribute : node.attributes) {
        if (const AttributeProto* value = Resolve(attribute)) {
          context.attributes.push_back({attribute.name, value});
        }
      }
      context.outputs.resize(node.outputs.size());
      const int64_t steps_before = make.Steps();
      if (const auto* custom = FindCustomOperator(session_.kernels, node)) {
        LowerCustomOperator(custom->first, custom->second, context);
      } else if (const FunctionProto* function = session_.functions.Find(node)) {
        Call(*function, context);
      } else {
        const Operator* op = FindOperator(node.domain, node.op_type);
        if (op == nullptr) Unsupported("the operator");
        Apply(*op, context);
      }
      if (make.Steps() == steps_before) make.CountStep();
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (!context.Wants(i) || (!context.outputs[i] && !values_.IsRead(node.outputs[i])))
          continue;
        if (!context.outputs[i]) Fail(ErrorCode::kUnsupported, "output {} is not supported", i);
        const Tensor output = context.outputs[i];
        Define(node.outputs[i], session_.shortens_formulas ? make.Shortened(output) : output);
      }
    } catch (...) {
      make.SetNodeName(outer_name);
      RethrowWithContext(fmt::format("{} node {}", Quoted(node.op_type), Quoted(name)));
    }
    make.SetNodeName(outer_name);
  }

  const Session& session_;
  const GraphProto& graph_;
  const Scope* outer_;
  Frame frame_;
  int depth_;
  Forks values_;
};

Tensor AsModelOutput(std::string_view name, Tensor value) {
  if (value->is_optional && value->items && value->items->size() == 1) value = (*value->items)[0];
  if (value->is_sequence) {
    Fail(ErrorCode::kUnsupported, "output {}: a model's outputs must be tensors", Quoted(name));
  }
  if (value->narrow_bits != 0) {
    Fail(ErrorCode::kUnsupported, "output {}: outputs of {}-bit integers are not supported",
         Quoted(name), value->narrow_bits);
  }
  return value;
}

void LowerModel(const Session& session, const LoadOptions& options, NamedExtents& named,
                Graph& graph) {
  const GraphProto& proto = session.model.graph;
  Emitter& make = session.make;
  for (const auto& [key, value] : session.model.metadata) graph.metadata[std::string(key)] = value;
  const Tensors inputs = DeclareModelInputs(proto, options, named, make, graph);
  std::vector<size_t> open_ranks;
  const Tensors outputs = Scope(session, proto, nullptr, {}, 0).Lower(inputs, &open_ranks);
  for (size_t i = 0; i < proto.outputs.size(); ++i) {
    const std::string_view name = proto.outputs[i].name;
    make.SetNodeName(name);
    graph.main.results.push_back(make.Use(AsModelOutput(name, outputs[i])));
    graph.output_names.emplace_back(name);
  }
  for (const size_t i : open_ranks) {
    graph.main.results.push_back(make.Use(outputs[graph.main.results.size()]));
    graph.output_names.push_back(std::string(kRankPrefix) + graph.output_names[i]);
  }
  NameOutputAxes(proto, graph);
}

}  // namespace

Graph Import(const Source& source, const LoadOptions& options, const Backend& folder) {
  const ModelProto model = ParseModel(
      {reinterpret_cast<const char*>(source.bytes.data()), source.bytes.size()}, options.limits);
  const FunctionTable functions(model);
  const std::string unknown_attributes = CheckSupport(model, functions, options);
  Check(!model.graph.outputs.empty(), "the model has no outputs");

  TensorReader reader(source, options.limits);
  NamedExtents named(model.graph);
  const auto watch = [&named](const Call& call) { named.Watch(call); };
  for (bool shortens = false;; named.Rewind()) {
    Graph graph;
    Emitter make(graph, options.limits, folder, watch);
    try {
      LowerModel({model, functions, reader, make, options.weights, options.kernels, shortens},
                 options, named, graph);
      return graph;
    } catch (const NamedExtents::Tied&) {
      continue;
    } catch (const Error& error) {
      // One of the limits is on the length of a dimension's formula.
      const bool passed_limit = error.Code() == ErrorCode::kLimitExceeded;
      if (named.TieAll() || (passed_limit && !std::exchange(shortens, true))) continue;
      if (error.Code() != ErrorCode::kUnsupported) throw;
      Fail(error.Code(), "{}{}", error.what(), unknown_attributes);
    }
  }
}

}  // namespace tensorrt::onnx
