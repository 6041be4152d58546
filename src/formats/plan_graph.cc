#include "formats/plan_graph.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "device/host_array.h"
#include "graph/verify.h"

namespace tensorrt::plan {
namespace {

constexpr int64_t kNotConstant = -1;

struct StoredValue {
  std::string name;
  TensorType type;
  bool is_sequence = false;
  int64_t offset = kNotConstant;
  int32_t weight = -1;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.type, self.is_sequence, self.offset, self.weight);
  }
};

// What precedes the main block.
struct Declarations {
  std::vector<StoredValue> values;
  std::vector<std::string> symbols;
  std::vector<std::string> output_names;
  std::vector<std::string> defaulted_inputs;
  std::vector<NamedWeight> weights;
  std::vector<std::string> metadata;  // In these two, keys and values take turns.
  std::vector<std::string> axis_names;

  static auto Fields(auto& self) {
    return std::tie(self.values, self.symbols, self.output_names, self.defaulted_inputs,
                    self.weights, self.metadata, self.axis_names);
  }
};

std::vector<std::string> ToList(const std::map<std::string, std::string>& entries) {
  std::vector<std::string> list;
  for (const auto& [key, value] : entries) {
    list.push_back(key);
    list.push_back(value);
  }
  return list;
}

std::map<std::string, std::string> ToMap(const std::vector<std::string>& list) {
  std::map<std::string, std::string> entries;
  for (size_t i = 1; i < list.size(); i += 2) entries[list[i - 1]] = list[i];
  return entries;
}

struct StoredPacking {
  int64_t constant_offset = 0;
  std::string description;
  DType dtype = DType::kFloat32;
  Extents shape;
  int64_t offset = 0;

  static auto Fields(auto& self) {
    return std::tie(self.constant_offset, self.description, self.dtype, self.shape, self.offset);
  }
};

Section SectionOf(std::string_view tag, uint32_t flags, const Encoder& encoder) {
  Section section{tag, flags};
  section.Append(encoder.Content());
  return section;
}

// A plan holds no native code, and nothing that placement creates.
template <typename Primitive>
constexpr bool kIsStorable =
    !std::is_same_v<Primitive, op::External> && !std::is_same_v<Primitive, op::ConvPair> &&
    !std::is_same_v<Primitive, op::Claimed>;

template <typename Primitive>
void PutPrimitive(const Primitive& primitive, Encoder& out) {
  if constexpr (kIsStorable<Primitive>) return out.Put(primitive);
  Fail(ErrorCode::kInternal, "a plan cannot hold a {} node", Primitive::kName);
}

void PutPrimitive(const op::External& external, Encoder&) {
  Fail(ErrorCode::kUnsupported,
       "the model calls the native function {}, which a plan cannot hold; ship the model as it is",
       Quoted(external.function));
}

void PutBlock(const Block& block, Encoder& out) {
  out.PutRecord(block.parameters, block.results);
  out.Put(block.nodes.size());
  for (const Node& node : block.nodes) {
    out.Put(node.op.Variant().index());
    std::visit([&out](const auto& primitive) { PutPrimitive(primitive, out); }, node.op.Variant());
    out.PutRecord(node.name, node.inputs, node.outputs);
    out.Put(node.blocks.size());
    for (const Block& inner : node.blocks) PutBlock(inner, out);
  }
}

template <typename Primitive>
Op GetPrimitive(Decoder& in) {
  if constexpr (kIsStorable<Primitive>) {
    Primitive primitive;
    in.Get(primitive);
    return primitive;
  }
  Fail(ErrorCode::kInvalidModel, "a plan cannot hold a {} node", Primitive::kName);
}

template <typename... Primitives>
Op GetOp(Decoder& in, std::type_identity<std::variant<Primitives...>>) {
  static constexpr Op (*kReaders[])(Decoder&) = {GetPrimitive<Primitives>...};
  return kReaders[in.Known(sizeof...(Primitives) - 1, "a primitive")](in);
}

// `left` counts down the nodes and the nesting that are still allowed.
Block GetBlock(Decoder& in, Limits& left) {
  if (left.max_nesting-- < 0) {
    Fail(ErrorCode::kLimitExceeded, "blocks nest too deeply (Limits::max_nesting)");
  }
  Block block;
  in.GetRecord(block.parameters, block.results);
  for (size_t nodes = in.Count(); nodes > 0; --nodes) {
    if (left.max_nodes-- <= 0) {
      Fail(ErrorCode::kLimitExceeded, "there are too many nodes (Limits::max_nodes)");
    }
    Node& node = block.nodes.emplace_back(Node{GetOp(in, std::type_identity<OpVariant>())});
    in.GetRecord(node.name, node.inputs, node.outputs);
    for (int64_t blocks = in.Integer(0, 2); blocks > 0; --blocks) {
      node.blocks.push_back(GetBlock(in, left));
    }
  }
  ++left.max_nesting;
  return block;
}

void CheckIsWeight(const Value& constant, const std::vector<NamedWeight>& weights) {
  if (constant.weight >= 0 && constant.weight < std::ssize(weights)) {
    const TensorType& type = weights[constant.weight].type;
    if (type.dtype == constant.type.dtype && Product(type.shape) == Product(constant.type.shape))
      return;
  }
  Fail(ErrorCode::kInvalidModel, "the constant {} is not the weight that it claims to be",
       Quoted(constant.name));
}

// The checks that graphs share blame the caller, but here the file is at fault.
[[noreturn]] void BlameFile(std::string_view part, const Error& error) {
  const bool blames_caller = error.Code() == ErrorCode::kInvalidArgument;
  Fail(blames_caller ? ErrorCode::kInvalidModel : error.Code(), "the plan's {}: {}", part,
       error.what());
}

template <typename Stored>
std::vector<int64_t> OffsetsOf(const std::vector<Stored>& list) {
  std::vector<int64_t> offsets;
  for (const Stored& stored : list) offsets.push_back(stored.offset);
  return offsets;
}

// Without its values, which `declared` receives.
Graph DecodeNodes(const Container& container, Limits left, Declarations& declared) {
  Decoder in(container.Get(kGraphTag));
  in.Get(declared);
  Graph graph{.main = GetBlock(in, left),
              .output_names = std::move(declared.output_names),
              .symbols = std::move(declared.symbols),
              .defaulted_inputs = std::move(declared.defaulted_inputs),
              .weights = std::move(declared.weights),
              .metadata = ToMap(declared.metadata),
              .axis_names = ToMap(declared.axis_names)};
  in.Finish();
  return graph;
}
void AddValues(std::vector<StoredValue>& values, const BulkSection& constants, Graph& graph) {
  graph.values.reserve(values.size());
  for (StoredValue& stored : values) {
    Value& value = graph[graph.AddValue(std::move(stored.name), std::move(stored.type))];
    value.is_sequence = stored.is_sequence;
    if (stored.offset == kNotConstant) continue;
    value.constant =
        constants.ArrayAt(stored.offset, ToExtents(value.type.shape), value.type.dtype);
    value.weight = stored.weight;
    if (value.weight != -1) CheckIsWeight(value, graph.weights);
  }
}

void ReadPackedWeights(const Container& container, const Holder& holder,
                       const BulkSection& constants, const std::string& library_version,
                       SavedWeights& saved) {
  const std::optional<Bytes> section = container.Find(kPackedIndexTag);
  if (!section) return;
  Decoder in(*section);
  std::string version;
  in.Get(version);
  if (version != library_version) return;
  std::vector<StoredPacking> index;
  in.Get(index);
  in.Finish();

  const BulkSection data(container, kPackedDataTag, OffsetsOf(index), holder, saved.pending);
  for (StoredPacking& entry : index) {
    saved.packed[{constants.AddressOf(entry.constant_offset), std::move(entry.description)}] =
        data.ArrayAt(entry.offset, std::move(entry.shape), entry.dtype);
  }
}

}  // namespace

GraphWriter::GraphWriter(const Graph& graph, const PackedWeights& packed,
                         const std::string& library_version) {
  AddConstants(graph);
  AddGraph(graph);
  if (!packed.empty()) AddPacked(packed, library_version);
  sections_.push_back(WriteHashes(sections_, hashes_));
}

// Constants that start at one address are views of the same data, which is stored once.
void GraphWriter::AddConstants(const Graph& graph) {
  std::unordered_map<const void*, int64_t> longest;
  for (const Value& value : graph.values) {
    if (!value.constant.Defined()) continue;
    int64_t& bytes = longest[value.constant.GetNativePtr()];
    bytes = std::max<int64_t>(bytes, value.constant.ByteSize());
  }
  Section& section = sections_.emplace_back(Section{kConstantsTag, kRequired | kBulk});
  for (const Value& value : graph.values) {
    if (!value.constant.Defined()) continue;
    const auto* data = static_cast<const std::byte*>(value.constant.GetNativePtr());
    if (!offsets_.contains(data)) offsets_[data] = section.Append({data, data + longest[data]});
  }
}

void GraphWriter::AddGraph(const Graph& graph) {
  Declarations declared{{},
                        graph.symbols,
                        graph.output_names,
                        graph.defaulted_inputs,
                        graph.weights,
                        ToList(graph.metadata),
                        ToList(graph.axis_names)};
  for (const Value& value : graph.values) {
    declared.values.push_back(
        {value.name, value.type, value.is_sequence,
         value.constant.Defined() ? offsets_[value.constant.GetNativePtr()] : kNotConstant,
         value.constant.Defined() ? value.weight : -1});
  }
  graph_.Put(declared);
  PutBlock(graph.main, graph_);
  sections_.push_back(SectionOf(kGraphTag, kRequired, graph_));
}

void GraphWriter::AddPacked(const PackedWeights& packed, const std::string& library_version) {
  // Addresses differ from run to run, and the file should not.
  std::map<std::pair<int64_t, std::string>, const NDArray*> ordered;
  for (const auto& [key, array] : packed) {
    const auto source = offsets_.find(key.first);
    if (source != offsets_.end()) ordered[{source->second, key.second}] = &array;
  }
  Section data{kPackedDataTag, kBulk};
  std::vector<StoredPacking> index;
  for (const auto& [key, array] : ordered) {
    const auto offset = static_cast<int64_t>(data.Append(Elements<const std::byte>(*array)));
    index.push_back({key.first, key.second, ToDType(array->DType()), array->Shape(), offset});
  }
  packed_index_.Put(library_version);
  packed_index_.Put(index);
  sections_.push_back(SectionOf(kPackedIndexTag, 0, packed_index_));
  sections_.push_back(std::move(data));
}

Graph ReadGraph(const Container& container, const Holder& holder, const Limits& limits,
                const std::string& library_version, SavedWeights& saved) {
  std::string_view part = "graph";
  try {
    Declarations declared;
    Graph graph = DecodeNodes(container, limits, declared);
    const BulkSection constants(container, kConstantsTag, OffsetsOf(declared.values), holder,
                                saved.pending);
    AddValues(declared.values, constants, graph);
    Verify(graph, limits);
    part = "packed weights";
    ReadPackedWeights(container, holder, constants, library_version, saved);
    return graph;
  } catch (const Error& error) {
    BlameFile(part, error);
  }
}

}  // namespace tensorrt::plan
