#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/builder.h"
#include "passes/state/steps.h"

namespace tensorrt {
namespace {

// A slot whose output is its input with more rows.
struct Cache {
  StatePlan::Slot* slot;
  ValueId past;
  ValueId present;
  int axis;
  Dim added;
  Dim length;  ///< After the run.
  Dim inner;   ///< The elements of a row.
  bool is_usable = true;
};

class Rewrite {
 public:
  Rewrite(Graph& graph, StatePlan& plan)
      : graph_(graph), plan_(plan), uses_(CountUses(graph)), writers_(graph.values.size()) {
    for (const Node& node : graph.main.nodes) {
      for (const ValueId id : node.outputs) writers_[id] = &node;
    }
    const size_t count = plan.slots.size();
    for (size_t i = 0; i < count; ++i) {
      FindCache(plan.slots[i], graph.main.parameters.end()[i - count],
                graph.main.results.end()[i - count]);
    }
    while (DropCachesWithOtherReaders()) {
    }
  }

  void Apply(const ExecutorOptions& options) {
    const auto rounds = [](const Node& node) {
      return node.op.Is<op::BlockMatMul>() && node.op.As<op::BlockMatMul>()->may_round_data;
    };
    const bool bears_rounding =
        options.precision == Precision::kFloat16 || std::ranges::any_of(graph_.main.nodes, rounds);
    Block block;
    GraphBuilder builder(graph_, block);
    for (const Node& original : graph_.main.nodes) {
      Node node = original;
      // Only CacheHeads reports an overflow, so only it narrows a cache unasked.
      const bool as_half = options.cache_precision == CachePrecision::kAuto
                               ? bears_rounding && node.op.Is<op::CacheHeads>()
                               : options.cache_precision == CachePrecision::kFloat16;
      for (const ValueId id : original.outputs) {
        const Cache* cache = CacheOf(id);
        if (cache != nullptr && id == cache->present) RewriteWriter(node, *cache, as_half, builder);
      }
      // Attention does without the views of a cache.
      if (node.op.Is<op::Reshape>() && CacheOf(node.inputs[0]) != nullptr) continue;
      if (node.op.Is<op::Attention>() && CacheOf(node.inputs[op::kKeys]) != nullptr) {
        RewriteReader(node, builder);
      }
      block.nodes.push_back(std::move(node));
    }
    graph_.main.nodes = std::move(block.nodes);
    for (const auto& [cache, type] : new_types_)
      graph_[cache->past].type = graph_[cache->present].type = type;
  }

 private:
  void FindCache(StatePlan::Slot& slot, ValueId past, ValueId present) {
    const Node* node = writers_[present];
    if (slot.capacity == 0 || node == nullptr || uses_[past] != 1) return;
    const auto place =
        static_cast<size_t>(std::ranges::find(node->outputs, present) - node->outputs.begin());
    const auto* concat = node->inputs.size() == 2 ? node->op.As<op::Concat>() : nullptr;
    if ((concat == nullptr && place >= node->op.TiedInputs()) || node->inputs[place] != past)
      return;
    const auto* append = node->op.As<op::Append>();
    const int axis = concat != nullptr ? concat->axis : append != nullptr ? append->axis : 2;
    const Dims& shape = graph_[present].type.shape;
    const Dim& added = node->op.Is<op::CacheHeads>() ? graph_[node->outputs[2]].type.shape[1]
                                                     : graph_[node->inputs[1]].type.shape[axis];
    const bool has_room = concat == nullptr && shape[axis] == slot.capacity;
    if ((axis != slot.axis && !has_room) || !IsKnownAtStart(added, plan_)) return;
    caches_.emplace(present, Cache{&slot, past, present, axis, added, slot.declared[axis] + added,
                                   Product(std::span(shape).subspan(axis + 1))});
  }

  // Looks through views.
  Cache* CacheOf(ValueId id) {
    while (id < std::ssize(writers_) && writers_[id] != nullptr &&
           writers_[id]->op.Is<op::Reshape>())
      id = writers_[id]->inputs[0];
    const auto found = caches_.find(id);
    return found != caches_.end() && found->second.is_usable ? &found->second : nullptr;
  }

  // The view of the same rows in the whole capacity.
  std::optional<op::HeadView> Widened(const Node& node, size_t input, const Cache& cache) const {
    const op::Attention& attention = *node.op.As<op::Attention>();
    op::HeadView view = input == op::kKeys ? attention.k : attention.v;
    Dims shape = graph_[node.inputs[input]].type.shape;
    const Dims strides = RowMajorStrides(shape);
    const Dims& stored = graph_[cache.present].type.shape;
    if (shape.size() != stored.size() || shape[cache.axis] != attention.keys || view.offset != 0 ||
        view.row_stride != strides[cache.axis] || view.row_stride != cache.inner) {
      return std::nullopt;
    }
    shape[cache.axis] = cache.slot->capacity;
    const Dims widened = RowMajorStrides(shape);
    for (Dim* stride : {&view.batch_stride, &view.head_stride}) {
      const auto found = std::find(strides.begin(), strides.end(), *stride);
      if (found == strides.end() && *stride != 0) return std::nullopt;
      if (found != strides.end()) *stride = widened[found - strides.begin()];
    }
    return view;
  }

  bool CanReadInPlace(const Node& node) {
    const auto* attention = node.op.As<op::Attention>();
    if (attention == nullptr) return false;
    const Cache* keys = CacheOf(node.inputs[op::kKeys]);
    const Cache* values = CacheOf(node.inputs[op::kValues]);
    if (keys == nullptr || values == nullptr || keys->slot->capacity != values->slot->capacity ||
        !Widened(node, op::kKeys, *keys) || !Widened(node, op::kValues, *values)) {
      return false;
    }
    const ValueId mask = node.Input(op::kMask);
    if (mask != kNoValue && !IsKnownAtStart(graph_[mask].type.shape[3], plan_)) return false;
    if (node.Input(op::kEnds) != kNoValue) return true;
    const bool has_band =
        attention->ahead != attention->kUnlimited || attention->behind != attention->kUnlimited;
    return attention->keys == keys->length &&
           (!has_band || attention->first_position + attention->queries == keys->length);
  }

  bool DropCachesWithOtherReaders() {
    bool has_dropped = false;
    const auto drop = [&](ValueId id) {
      if (Cache* cache = CacheOf(id)) has_dropped = std::exchange(cache->is_usable, false);
    };
    for (const Node& node : graph_.main.nodes) {
      // One node gives both its caches one length.
      if (node.op.Is<op::CacheHeads>()) {
        const Cache* keys = CacheOf(node.outputs[0]);
        const Cache* values = CacheOf(node.outputs[1]);
        if (!keys || !values || keys->slot->capacity != values->slot->capacity)
          std::ranges::for_each(node.outputs, drop);
      }
      if (node.op.Is<op::Reshape>()) continue;
      if (!CanReadInPlace(node)) {
        ForEachUse(node, drop);
        continue;
      }
      for (const size_t input : {op::kQueries, op::kMask}) {
        if (node.Input(input) != kNoValue) drop(node.inputs[input]);
      }
    }
    const size_t first_slot = graph_.main.results.size() - plan_.slots.size();
    for (size_t i = 0; i < graph_.main.results.size(); ++i) {
      const Cache* cache = CacheOf(graph_.main.results[i]);
      if (cache != nullptr && first_slot + (cache->slot - plan_.slots.data()) != i)
        drop(cache->present);
    }
    return has_dropped;
  }

  void Agree(const Dim& extent, const Dim& length) {
    const auto is_same = [&](const StatePlan::Agreement& a) {
      return a.extent == extent && a.length == length;
    };
    if (extent != length && std::ranges::none_of(plan_.agreements, is_same))
      plan_.agreements.push_back({extent, length});
  }

  void RewriteWriter(Node& node, const Cache& cache, bool as_half, GraphBuilder& builder) {
    StatePlan::Slot& slot = *cache.slot;
    TensorType type = graph_[cache.present].type;
    const Dim old_length = std::exchange(type.shape[cache.axis], slot.capacity);
    if (node.op.Is<op::Concat>()) {
      node.inputs.push_back(builder.Add(op::DimValues{{cache.length}}, {}, node.name));
    } else if (slot.axis >= 0 && IsKnownAtStart(old_length, plan_)) {
      Agree(old_length, cache.length);
    } else {
      slot.may_leave_gaps = true;
    }
    slot.axis = cache.axis;
    slot.is_in_place = true;
    slot.added = cache.added;
    const bool narrows = as_half && type.dtype == DType::kFloat32;
    if (narrows) slot.dtype = type.dtype = DType::kFloat16;
    if (auto* heads = node.op.As<op::CacheHeads>()) {
      heads->length = slot.capacity;
    } else {
      node.op = op::Append{cache.axis, slot.capacity};
      if (narrows) node.inputs[1] = builder.Cast(node.inputs[1], type.dtype, node.name);
    }
    new_types_.emplace_back(&cache, std::move(type));
  }

  void RewriteReader(Node& node, GraphBuilder& builder) {
    const Cache& keys = *CacheOf(node.inputs[op::kKeys]);
    const Cache& values = *CacheOf(node.inputs[op::kValues]);
    op::Attention& attention = *node.op.As<op::Attention>();
    attention.k = *Widened(node, op::kKeys, keys);
    attention.v = *Widened(node, op::kValues, values);
    attention.keys = keys.slot->capacity;
    attention.first_position = 0;
    Agree(values.length, keys.length);
    node.inputs.resize(op::kEnds + 1, kNoValue);
    node.inputs[op::kKeys] = keys.present;
    node.inputs[op::kValues] = values.present;
    if (node.inputs[op::kEnds] != kNoValue) return;
    node.inputs[op::kEnds] = builder.Add(op::DimValues{{keys.length}}, {}, node.name);

    // The ends now cut the mask short, if it is too long.
    ValueId& mask = node.inputs[op::kMask];
    if (mask == kNoValue || graph_[mask].type.shape[3] == 1) return;
    if (const Node* slice = writers_[mask]; slice != nullptr && slice->op.Is<op::Slice>()) {
      op::Slice first{Dims(4, 0), Dims(4, 1), graph_[slice->inputs[0]].type.shape};
      const Dim total = std::exchange(first.shape[3], keys.length);
      if (slice->op == first && IsKnownAtStart(total, plan_)) mask = slice->inputs[0];
    }
    Agree(graph_[mask].type.shape[3], keys.length);
  }

  Graph& graph_;
  StatePlan& plan_;
  std::vector<int> uses_;
  std::vector<const Node*> writers_;
  std::unordered_map<ValueId, Cache> caches_;  // By their outputs.
  std::vector<std::pair<const Cache*, TensorType>> new_types_;
};

}  // namespace

void AppendInPlace(Graph& graph, StatePlan& plan, const ExecutorOptions& options) {
  Rewrite(graph, plan).Apply(options);
}

}  // namespace tensorrt
