#include "passes/place/placement.h"

#include <algorithm>
#include <unordered_set>
#include <utility>
#include <vector>

#include "device/dltensor.h"
#include "passes/decompose.h"
#include "passes/place/assign_devices.h"
#include "passes/place/claim_nodes.h"

namespace tensorrt {
namespace {

// The simplest format in which the tensor has the same bytes.
Format Simplest(const Dims& shape, const Format& format) {
  if (format.layout == Layout::kPlain || IsTexture(format.scope)) return format;
  const Dim& channels = shape[1];
  const bool is_padded =
      format.block > 1 && (!channels.IsStatic() || channels.Value() % format.block != 0);
  if (is_padded) return format;

  const bool is_blocked = format.layout == Layout::kBlocked;
  const bool is_one_pixel = Product(std::span(shape).subspan(2)) == 1;
  if (is_one_pixel || channels == 1 || (is_blocked && format.block == 1)) {
    return {.half = format.half};
  }
  if (is_blocked && channels != format.block) return format;
  return {.layout = Layout::kChannelsLast, .half = format.half};
}

bool IsChannelsLast(const Dims& shape, const Format& format) {
  return Simplest(shape, format) == Format{.layout = Layout::kChannelsLast, .half = format.half};
}

// Whether the node only takes axis `from` out and puts it back at `to`; -1 is the last axis.
bool MovesAxis(const Node& node, int from, int to) {
  const auto* transpose = node.op.As<op::Transpose>();
  if (transpose == nullptr || transpose->perm.size() < 3) return false;
  std::vector<int> perm = transpose->perm;
  const int rank = static_cast<int>(perm.size());
  const auto moved = perm.begin() + (to + rank) % rank;
  if (*moved != (from + rank) % rank) return false;
  perm.erase(moved);
  return std::is_sorted(perm.begin(), perm.end());
}

FormatChoice FormatsOf(const op::External& external, const Node& node) {
  FormatChoice choice;
  if (IsHost(node.device)) return choice;
  for (const MemoryScope scope : external.scopes) {
    const bool is_input = choice.inputs.size() < node.inputs.size();
    (is_input ? choice.inputs : choice.outputs).push_back({.scope = scope});
  }
  return choice;
}

// Builds the placed blocks from the original ones, which stay untouched until the end.
class Placer {
 public:
  Placer(Graph& graph, const Backend& target, const Backend& host)
      : graph_(graph),
        target_(target),
        host_(IsHost(target.Device()) ? target : host),
        tensors_(graph.values.size()) {}

  void Run() {
    const Block original = std::move(graph_.main);
    FindReaders(original);
    Block placed;
    PlaceNodes(original, placed);

    std::unordered_set<ValueId> taken(original.parameters.begin(), original.parameters.end());
    for (ValueId result : original.results) {
      ValueId output = Get(result, target_.Device());
      const bool is_shared = graph_.IsConstant(output) || !taken.insert(RootOf(output)).second;
      if (is_shared && !graph_[output].is_sequence) {
        output = Duplicate(placed, output, {});
      }
      placed.results.push_back(output);
    }
    graph_.main = std::move(placed);
  }

 private:
  // What is known of a value of the original graph.
  struct Tensor {
    std::vector<const Op*> readers;
    std::vector<ValueId> copies;  // The values that hold it; the first is where it was computed.

    // The block that defines it. Its conversions go there, and so out of any loop that reads it.
    Block* home = nullptr;

    // A node that is put off until a reader tells the format, since it may then be free.
    const Node* deferred = nullptr;
    ValueId source = kNoValue;  // What `deferred` reads; not deferred itself.
  };

  // Backwards, so that a Reshape passes on the need for the default format.
  void FindReaders(const Block& block) {
    for (ValueId result : block.results) tensors_[result].readers.push_back(nullptr);
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      for (const Block& inner : node->blocks) FindReaders(inner);
      bool needs_default = node->op.IsControl() || node->op.Is<op::External>();
      for (ValueId output : node->outputs) {
        std::vector<const Op*>& readers = tensors_[output].readers;
        std::reverse(readers.begin(), readers.end());
        if (node->op.Is<op::Reshape>()) {
          needs_default = std::find(readers.begin(), readers.end(), nullptr) != readers.end();
        }
      }
      for (ValueId input : node->inputs) {
        if (input == kNoValue) continue;
        const bool is_copied = needs_default || !SameDevice(graph_[input].device, node->device);
        tensors_[input].readers.push_back(is_copied ? nullptr : &node->op);
      }
    }
  }

  void PlaceNodes(const Block& original, Block& placed) {
    placed.parameters = original.parameters;
    for (ValueId parameter : original.parameters) Define(parameter, placed);
    for (const Node& node : original.nodes) {
      if (node.op.IsControl()) {
        PlaceControl(node, placed);
      } else if (node.op.Is<op::Reshape>() || MovesAxis(node, -1, 1)) {
        Defer(node, placed);
      } else if (!ViewAsNhwc(node, placed)) {
        PlaceKernel(node, placed);
      }
    }
  }

  void Define(ValueId id, Block& block) {
    tensors_[id].home = &block;
    tensors_[id].copies.push_back(id);
  }

  void PlaceControl(const Node& original, Block& block) {
    Node node{.op = original.op,
              .name = original.name,
              .inputs = original.inputs,
              .outputs = original.outputs,
              .blocks = std::vector<Block>(original.blocks.size()),
              .device = original.device};
    const bool is_loop = node.op.Is<op::While>();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue) continue;
      DLDevice device = node.device;
      if (DecidesControl(node, i)) {
        device = kHost;
      } else if (is_loop) {
        device = graph_[node.outputs[i - 1]].device;
      }
      node.inputs[i] = Get(node.inputs[i], device);
    }
    for (size_t b = 0; b < node.blocks.size(); ++b) {
      PlaceNodes(original.blocks[b], node.blocks[b]);
      const std::vector<ValueId>& results = original.blocks[b].results;
      const size_t first = is_loop ? 1 : 0;
      for (size_t i = 0; i < results.size(); ++i) {
        const DLDevice device = i < first ? kHost : graph_[node.outputs[i - first]].device;
        node.blocks[b].results.push_back(Get(results[i], device));
      }
    }
    for (ValueId output : node.outputs) Define(output, block);
    block.nodes.push_back(std::move(node));
  }

  void PlaceKernel(const Node& original, Block& block) {
    Call call = MakeCall(graph_, original);
    for (size_t i = 0; i < original.inputs.size(); ++i) {
      if (call.Has(i)) call.inputs[i].format = FormatOn(original.inputs[i], original.device);
    }
    std::vector<const Op*> readers;
    for (ValueId output : original.outputs) {
      const std::vector<const Op*>& more = tensors_[output].readers;
      readers.insert(readers.end(), more.begin(), more.end());
    }
    const auto* external = original.op.As<op::External>();
    FormatChoice choice =
        external != nullptr
            ? FormatsOf(*external, original)
            : (IsHost(original.device) ? host_ : target_).ChooseFormats(call, readers);
    choice.inputs.resize(original.inputs.size());
    choice.outputs.resize(original.outputs.size());

    Node node = original;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (call.Has(i)) node.inputs[i] = Get(node.inputs[i], node.device, choice.inputs[i]);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      graph_[node.outputs[i]].format = choice.outputs[i];
      graph_[node.outputs[i]].note = choice.note;
      graph_[node.outputs[i]].lends_padding = choice.leaves_padding;
      if (choice.outputs[i].layout == Layout::kChannelsLast) {
        channels_last_[IsHost(node.device) ? 0 : 1] = choice.outputs[i];
      }
      Define(node.outputs[i], block);
    }
    block.nodes.push_back(std::move(node));
  }

  // A channels-last tensor already holds its own transposition to NHWC.
  bool ViewAsNhwc(const Node& node, Block& block) {
    if (!MovesAxis(node, 1, -1)) return false;
    const ValueId input = node.inputs[0];
    const Format format = FormatOn(input, node.device);
    if (!IsChannelsLast(graph_[input].type.shape, format)) return false;
    const ValueId output = node.outputs[0];
    tensors_[output].home = &block;
    EmitView(Get(input, node.device, format), output, {.half = format.half});
    return true;
  }

  void Defer(const Node& node, Block& block) {
    ValueId source = node.inputs[0];
    const Node* before = tensors_[source].deferred;
    if (before != nullptr && before->op.Is<op::Reshape>() && node.op.Is<op::Reshape>()) {
      source = tensors_[source].source;
    } else if (before != nullptr) {
      Settle(source);
    }
    Tensor& tensor = tensors_[node.outputs[0]];
    tensor.home = &block;
    tensor.deferred = &node;
    tensor.source = source;
  }

  // Gives up waiting for a reader that would make the deferred node free.
  void Settle(ValueId id) {
    Tensor& tensor = tensors_[id];
    const Node& node = *std::exchange(tensor.deferred, nullptr);
    if (node.op.Is<op::Reshape>()) {
      EmitReshape(id, node.device, FormatOn(tensor.source, node.device).half);
    } else {
      PlaceKernel(node, *tensor.home);
    }
  }

  // Whether it is a deferred Reshape of the spatial axes of a channels-last tensor, as around a
  // convolution along one axis. The CPU's kernels take that layout at any rank.
  bool RegroupsPixels(ValueId id, DLDevice device) const {
    const Tensor& tensor = tensors_[id];
    const Dims& from = graph_[tensor.source].type.shape;
    const Dims& to = graph_[id].type.shape;
    return IsHost(device) && tensor.deferred->op.Is<op::Reshape>() && from.size() > 2 &&
           to.size() > 2 && from[0] == to[0] && from[1] == to[1] &&
           FormatOn(tensor.source, device) == Format{.layout = Layout::kChannelsLast};
  }

  // The format in which a reader on `device` finds the tensor.
  Format FormatOn(ValueId id, DLDevice device) const {
    const Tensor& tensor = tensors_[id];
    if (tensor.deferred != nullptr) {
      Format format = channels_last_[IsHost(device) ? 0 : 1];
      const Dims& shape = graph_[id].type.shape;
      const bool is_view = tensor.deferred->op.Is<op::Transpose>() && shape.size() == 4 &&
                           (graph_[id].type.dtype == DType::kFloat32 || IsHost(device)) &&
                           IsChannelsLast(shape, format);
      if (!is_view)
        format = RegroupsPixels(id, device) ? FormatOn(tensor.source, device) : Format{};
      format.half = FormatOn(tensor.source, device).half;
      return format;
    }
    if (graph_.IsConstant(id)) return {};
    const Value& value = graph_[tensor.copies[0]];
    return SameDevice(value.device, device) ? value.format : Format{};
  }

  // A copy of the tensor on `device` whose format `accept` takes, or kNoValue.
  ValueId Find(ValueId id, DLDevice device, FunctionRef<bool(const Format&)> accept) const {
    for (ValueId copy : tensors_[id].copies) {
      if (SameDevice(graph_[copy].device, device) && accept(graph_[copy].format)) return copy;
    }
    return kNoValue;
  }

  ValueId FindSameBytes(ValueId id, DLDevice device, const Format& format) const {
    const Dims& shape = graph_[id].type.shape;
    const Format wanted = Simplest(shape, format);
    return Find(id, device, [&](const Format& other) { return Simplest(shape, other) == wanted; });
  }

  // The value that holds the tensor on `device` in `format`, made if there is none yet.
  ValueId Get(ValueId id, DLDevice device, const Format& format = {}) {
    if (graph_[id].is_sequence) return id;
    const auto is_exact = [&](const Format& other) { return other == format; };
    if (const ValueId copy = Find(id, device, is_exact); copy != kNoValue) return copy;
    if (graph_.IsConstant(id)) return AddCopy(id, device, format);

    if (tensors_[id].deferred != nullptr) {
      RunDeferred(id, device, format);
      if (const ValueId copy = Find(id, device, is_exact); copy != kNoValue) return copy;
    }
    if (const ValueId same = FindSameBytes(id, device, format); same != kNoValue) {
      return EmitView(same, id, format);
    }

    ValueId source = Find(id, device, [](const Format&) { return true; });
    if (source == kNoValue) {
      source =
          format == Format{} ? Get(id, graph_[tensors_[id].copies[0]].device) : Get(id, device);
    }
    return Emit(op::Convert{}, source, id, device, format);
  }

  // Leaves a copy from which `format` is at most one conversion away.
  void RunDeferred(ValueId id, DLDevice device, const Format& format) {
    Tensor& tensor = tensors_[id];
    const Dims shape = graph_[id].type.shape;
    if (FindSameBytes(id, device, format) != kNoValue) return;
    const bool source_is_half = FormatOn(tensor.source, device).half;
    if (RegroupsPixels(id, device) && format == FormatOn(tensor.source, device)) {
      EmitView(Get(tensor.source, device, format), id, format);
    } else if (tensor.deferred->op.Is<op::Reshape>()) {
      const bool is_plain = Simplest(shape, format).layout == Layout::kPlain;
      EmitReshape(id, device, is_plain ? format.half : source_is_half);
    } else if (IsChannelsLast(shape, format) && !graph_.IsConstant(tensor.source)) {
      EmitView(GetBytes(tensor.source, device, format.half), id, format);
    } else {
      Settle(id);
    }
  }

  // A value whose bytes are the tensor's elements in row-major order.
  ValueId GetBytes(ValueId id, DLDevice device, bool half) {
    const ValueId same = FindSameBytes(id, device, {.half = half});
    return same != kNoValue ? same : Get(id, device, {.half = half});
  }

  void EmitReshape(ValueId id, DLDevice device, bool half) {
    if (FindSameBytes(id, device, {.half = half}) != kNoValue) return;
    const ValueId source = tensors_[id].source;
    if (graph_.IsConstant(source)) {
      // Constants belong to the kernels that read them, so a view needs a copy to look at.
      EmitView(Duplicate(*tensors_[id].home, Get(source, device), {.half = half}), id,
               {.half = half});
    } else {
      EmitView(GetBytes(source, device, half), id, {.half = half});
    }
  }

  ValueId EmitView(ValueId source, ValueId id, const Format& format) {
    const ValueId view =
        Emit(op::Reshape{graph_[id].type.shape}, source, id, graph_[source].device, format);
    roots_.resize(graph_.values.size(), kNoValue);
    roots_[view] = RootOf(source);
    return view;
  }

  ValueId RootOf(ValueId id) const {
    return static_cast<size_t>(id) < roots_.size() && roots_[id] != kNoValue ? roots_[id] : id;
  }

  // Appends a node that makes a new copy of the tensor `id` from `source`.
  ValueId Emit(Op op, ValueId source, ValueId id, DLDevice device, const Format& format) {
    const ValueId copy = AddCopy(id, device, format);
    Append(*tensors_[id].home, std::move(op), source, copy);
    return copy;
  }

  // A copy in memory of its own, which no other reader is given.
  ValueId Duplicate(Block& block, ValueId source, const Format& format) {
    const ValueId copy = AddValueLike(source, graph_[source].device, format);
    graph_[copy].constant = {};
    Append(block, op::Convert{}, source, copy);
    return copy;
  }

  void Append(Block& block, Op op, ValueId input, ValueId output) {
    const bool uses_target = !IsHost(graph_[input].device) || !IsHost(graph_[output].device);
    block.nodes.push_back({.op = std::move(op),
                           .name = graph_[output].name,
                           .inputs = {input},
                           .outputs = {output},
                           .device = uses_target ? target_.Device() : graph_[output].device});
  }

  ValueId AddCopy(ValueId id, DLDevice device, const Format& format) {
    const ValueId copy = AddValueLike(id, device, format);
    tensors_[id].copies.push_back(copy);
    return copy;
  }

  ValueId AddValueLike(ValueId id, DLDevice device, const Format& format) {
    Value value = graph_[id];
    value.device = device;
    value.format = format;
    value.note.clear();
    value.lends_padding = false;
    graph_.values.push_back(std::move(value));
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  Graph& graph_;
  const Backend& target_;
  const Backend& host_;
  std::vector<Tensor> tensors_;
  // The latest such format that the host and the target chose, if any.
  Format channels_last_[2] = {{.layout = Layout::kChannelsLast}, {}};
  std::vector<ValueId> roots_;  // By view: the value that owns its memory.
};

}  // namespace

void Place(Graph& graph, const Backend& target, const Backend& host, bool strict) {
  DecomposeNodes(graph, [&](const Call& call) { return !target.WhyUnsupported(call).empty(); });
  AssignDevices(graph, target, host, strict);
  ClaimNodes(graph, target);
  Placer(graph, target, host).Run();

  // Readers now use copies of the constants, and the originals must not keep the data alive.
  const std::vector<int> uses = CountUses(graph);
  for (size_t id = 0; id < uses.size(); ++id) {
    if (uses[id] == 0) graph.values[id].constant = {};
  }
}

}  // namespace tensorrt
