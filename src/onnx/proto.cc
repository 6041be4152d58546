#include "onnx/proto.h"

#include <cstring>

#include "base/error.h"
#include "onnx/wire.h"

namespace tensorrt::onnx {
namespace {

// No operator comes close, and it keeps the search for an attribute linear.
constexpr size_t kMaxAttributes = 256;
constexpr size_t kMaxOpsets = 4096;

std::string_view Domain(std::string_view name) { return name == "ai.onnx" ? "" : name; }

// The last value of one length-delimited field.
std::string_view FindBytes(std::string_view bytes, uint32_t field) {
  std::string_view found;
  for (Message message(bytes); message.Next();) {
    if (message.Field() == field) found = message.Bytes();
  }
  return found;
}

void ParseOpset(std::string_view bytes, std::vector<OpsetProto>& opsets) {
  if (opsets.size() == kMaxOpsets) Fail(ErrorCode::kInvalidModel, "it imports too many opsets");
  OpsetProto& opset = opsets.emplace_back();
  for (Message message(bytes); message.Next();) {
    if (message.Field() == 1) opset.domain = Domain(message.Bytes());
    if (message.Field() == 2) opset.version = message.Integer();
  }
}

class Parser {
 public:
  explicit Parser(const Limits& limits) : limits_(limits) {}

  ModelProto ParseModel(std::string_view bytes) {
    ModelProto model;
    bool has_graph = false;
    for (Message message(bytes); message.Next();) {
      switch (message.Field()) {
        case 7:
          ParseGraph(message.Bytes(), model.graph, 0);
          has_graph = true;
          break;
        case 8:
          ParseOpset(message.Bytes(), model.opsets);
          break;
        case 14: {
          Count(declarations_);
          const std::string_view entry = message.Bytes();
          model.metadata.emplace_back(FindBytes(entry, 1), FindBytes(entry, 2));
          break;
        }
        case 25:
          ParseFunction(message.Bytes(), model.functions.emplace_back());
          break;
      }
    }
    if (!has_graph || model.opsets.empty()) {
      Fail(ErrorCode::kInvalidModel, "the file has no {}: it is cut short, or is not an ONNX model",
           has_graph ? "opset" : "graph");
    }
    return model;
  }

 private:
  // A two-byte entry of the file can become a hundred bytes here, so entries are counted too.
  void Count(int64_t& count, int64_t more = 1) const {
    if ((count += more) > limits_.max_nodes) {
      Fail(ErrorCode::kLimitExceeded, "the model has over {} {} (Limits::max_nodes)",
           limits_.max_nodes, &count == &nodes_ ? "nodes" : "declarations");
    }
  }

  // Counting first refuses a graph that is too large before it takes any memory.
  void ReserveNodes(std::string_view bytes, uint32_t field, GraphProto& graph) {
    int64_t count = 0;
    for (Message message(bytes); message.Next();) count += message.Field() == field ? 1 : 0;
    Count(nodes_, count);
    if (graph.nodes.empty()) graph.nodes.reserve(count);
  }

  std::vector<DimensionProto> ParseShape(std::string_view bytes) const {
    std::vector<DimensionProto> shape;
    for (Message message(bytes); message.Next();) {
      if (message.Field() != 1) continue;
      if (std::ssize(shape) >= limits_.max_rank) {
        Fail(ErrorCode::kLimitExceeded, "a declared shape has over {} axes (Limits::max_rank)",
             limits_.max_rank);
      }
      DimensionProto& dimension = shape.emplace_back();
      for (Message entry(message.Bytes()); entry.Next();) {
        if (entry.Field() == 1) dimension.value = entry.Integer();
        if (entry.Field() == 2) dimension.name = entry.Bytes();
      }
    }
    return shape;
  }

  TypeProto ParseType(std::string_view bytes) const {
    const std::string_view optional = FindBytes(bytes, 9);
    const std::string_view tensor = FindBytes(optional.empty() ? bytes : FindBytes(optional, 1), 1);
    TypeProto type{.is_tensor = !tensor.empty()};
    for (Message message(tensor); message.Next();) {
      if (message.Field() == 1) type.element_type = static_cast<int>(message.Integer());
      if (message.Field() == 2) type.shape = ParseShape(message.Bytes());
    }
    return type;
  }

  ValueInfoProto ParseValueInfo(std::string_view bytes) {
    Count(declarations_);
    return {FindBytes(bytes, 1), ParseType(FindBytes(bytes, 2))};
  }

  static AttributeProto& AddAttribute(std::vector<AttributeProto>& attributes) {
    if (attributes.size() == kMaxAttributes) {
      Fail(ErrorCode::kInvalidModel, "a node has over {} attributes", kMaxAttributes);
    }
    return attributes.emplace_back();
  }

  // Returns what the field says about the type, which early files do not state.
  AttributeType ParseAttributeValue(Message& message, AttributeProto& attribute, int depth) {
    switch (message.Field()) {
      case 2:
        attribute.real = message.Real();
        return AttributeType::kFloat;
      case 3:
        attribute.integer = message.Integer();
        return AttributeType::kInt;
      case 4:
        attribute.bytes = message.Bytes();
        return AttributeType::kString;
      case 5:
        attribute.bytes = message.Bytes();
        return AttributeType::kTensor;
      case 6:
        attribute.graph = std::make_unique<GraphProto>();
        ParseGraph(message.Bytes(), *attribute.graph, depth + 1);
        return AttributeType::kGraph;
      case 7:
        for (auto data = message.FixedWidth(4); !data.empty(); data.remove_prefix(4)) {
          std::memcpy(&attribute.reals.emplace_back(), data.data(), 4);
        }
        return AttributeType::kFloats;
      case 8:
        message.Integers([&](int64_t value) { attribute.integers.push_back(value); });
        return AttributeType::kInts;
      case 9:
        attribute.strings.push_back(message.Bytes());
        return AttributeType::kStrings;
      case 22:
        attribute.bytes = message.Bytes();
        return AttributeType::kSparseTensor;
      default:
        return AttributeType::kUndefined;
    }
  }

  void ParseAttribute(std::string_view bytes, std::vector<AttributeProto>& attributes, int depth) {
    AttributeProto& attribute = AddAttribute(attributes);
    for (Message message(bytes); message.Next();) {
      if (message.Field() == 1) {
        attribute.name = message.Bytes();
      } else if (message.Field() == 20) {
        attribute.type = static_cast<AttributeType>(message.Integer());
      } else if (message.Field() == 21) {
        attribute.reference = message.Bytes();
      } else {
        const AttributeType type = ParseAttributeValue(message, attribute, depth);
        if (attribute.type == AttributeType::kUndefined) attribute.type = type;
      }
    }
    if (attribute.name.empty()) Fail(ErrorCode::kInvalidModel, "an attribute has no name");
  }

  void ParseNode(std::string_view bytes, GraphProto& graph, int depth) {
    NodeProto& node = graph.nodes.emplace_back();
    for (Message message(bytes); message.Next();) {
      const uint32_t field = message.Field();
      if (field == 1) node.inputs.push_back(message.Bytes());
      if (field == 2) node.outputs.push_back(message.Bytes());
      if (field == 3) node.name = message.Bytes();
      if (field == 4) node.op_type = message.Bytes();
      if (field == 5) ParseAttribute(message.Bytes(), node.attributes, depth);
      if (field == 7) node.domain = Domain(message.Bytes());
      if (field == 8) node.overload = message.Bytes();
    }
    if (node.op_type.empty()) Fail(ErrorCode::kInvalidModel, "a node has no operator");
  }

  void ParseInitializer(std::string_view bytes, bool sparse, GraphProto& graph) {
    Count(declarations_);
    const std::string_view name = FindBytes(sparse ? FindBytes(bytes, 1) : bytes, 8);
    graph.initializers.push_back({name, {bytes, sparse}});
  }

  void ParseGraph(std::string_view bytes, GraphProto& graph, int depth) {
    if (depth > limits_.max_nesting) {
      Fail(ErrorCode::kLimitExceeded, "subgraphs nest over {} deep (Limits::max_nesting)",
           limits_.max_nesting);
    }
    ReserveNodes(bytes, 1, graph);
    for (Message message(bytes); message.Next();) {
      const uint32_t field = message.Field();
      if (field == 1) ParseNode(message.Bytes(), graph, depth);
      if (field == 5 || field == 15) ParseInitializer(message.Bytes(), field == 15, graph);
      if (field == 11) graph.inputs.push_back(ParseValueInfo(message.Bytes()));
      if (field == 12) graph.outputs.push_back(ParseValueInfo(message.Bytes()));
    }
  }

  void ParseFunction(std::string_view bytes, FunctionProto& function) {
    Count(declarations_);
    ReserveNodes(bytes, 7, function.body);
    for (Message message(bytes); message.Next();) {
      const uint32_t field = message.Field();
      if (field == 4 || field == 5) Count(declarations_);
      if (field == 1) function.name = message.Bytes();
      if (field == 4) function.body.inputs.push_back({message.Bytes()});
      if (field == 5) function.body.outputs.push_back({message.Bytes()});
      if (field == 6) AddAttribute(function.attributes).name = message.Bytes();
      if (field == 7) ParseNode(message.Bytes(), function.body, 0);
      if (field == 9) ParseOpset(message.Bytes(), function.opsets);
      if (field == 10) function.domain = Domain(message.Bytes());
      if (field == 11) ParseAttribute(message.Bytes(), function.attributes, 0);
      if (field == 13) function.overload = message.Bytes();
    }
  }

  const Limits& limits_;
  int64_t nodes_ = 0;
  int64_t declarations_ = 0;
};

}  // namespace

ModelProto ParseModel(std::string_view bytes, const Limits& limits) {
  return Parser(limits).ParseModel(bytes);
}

}  // namespace tensorrt::onnx
