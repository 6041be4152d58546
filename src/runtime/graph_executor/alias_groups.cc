#include "runtime/graph_executor/alias_groups.h"

#include <algorithm>
#include <set>

#include "device/dltensor.h"

namespace tensorrt {
namespace {

// Whether the parts lie one after the other in the result's memory.
bool PartsAreContiguous(const Value& whole, int axis) {
  const Dims stored = StoredType(whole.type, whole.format).shape;
  if (whole.format.layout == Layout::kChannelsLast && axis > 0) {
    axis = axis == 1 ? whole.type.Rank() - 1 : axis - 1;
  }
  return Product(std::span(stored).first(axis)) == 1;
}

class Finder {
 public:
  Finder(const Graph& graph, const Backend& target)
      : graph_(graph), target_(target), uses_(CountUses(graph)), writers_(graph.values.size()) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) members_.push_back({id});
  }

  AliasGroups Find() && {
    const std::vector<Node>& nodes = graph_.main.nodes;
    for (int64_t step = 0; step < std::ssize(nodes); ++step) FollowViews(nodes[step], step);
    // An output lies in the caller's array, so it can hold parts but cannot be one.
    for (const ValueId id : graph_.main.results) writers_[members_[id].root] = nullptr;
    for (const Node& node : nodes) {
      if (node.op.Is<op::Concat>() && SameDevice(node.device, target_.Device())) TryInPlace(node);
    }

    // Inner groups come first, so going backwards finds each enclosing one settled.
    std::for_each(computed_.rbegin(), computed_.rend(), [this](ValueId id) { Settle(id); });
    for (ValueId id = 0; id < std::ssize(members_); ++id) Settle(id);
    std::erase_if(computed_, [this](ValueId id) { return members_[id].root != id; });
    return {std::move(members_), std::move(computed_)};
  }

 private:
  void FollowViews(const Node& node, int64_t step) {
    ForEachUse(node, [&](ValueId id) { members_[members_[id].root].lifetime.last = step; });
    if (node.op.Is<op::Reshape>()) {
      members_[node.outputs[0]].root = members_[node.inputs[0]].root;
      return;
    }
    for (const ValueId id : node.outputs) {
      members_[id].lifetime = {step, step};
      writers_[id] = &node;
      computed_.push_back(id);
    }
  }

  // The tensor that a kernel writes for `part`; nothing if that cannot move, or has moved already.
  ValueId MovableRoot(ValueId part, const Value& whole) const {
    const bool alike = graph_[part].format == whole.format && !IsTexture(whole.format.scope);
    const ValueId root = writers_[part] != nullptr ? part : members_[part].root;
    return alike && writers_[root] != nullptr && members_[root].root == root ? root : kNoValue;
  }

  bool CanLieBetweenChannels(ValueId part) const {
    return uses_[part] == 1 && writers_[part] != nullptr && graph_[part].lends_padding;
  }

  void TryInPlace(const Node& concat) {
    const ValueId result = concat.outputs[0];
    const Value& whole = graph_[result];
    const int axis = concat.op.As<op::Concat>()->axis;
    const bool interleaved = !PartsAreContiguous(whole, axis);
    if (BytesOf(whole) == 0) return;
    if (interleaved && (axis != 1 || whole.format != Format{Layout::kChannelsLast})) return;

    std::vector<std::pair<ValueId, int64_t>> offsets;
    std::set<ValueId> roots;
    int64_t offset = 0;
    for (const ValueId part : concat.inputs) {
      const ValueId root = MovableRoot(part, whole);
      if (root == kNoValue || !roots.insert(root).second) return;
      const int64_t extent = graph_[part].type.shape[axis].Value();
      const bool has_padding = axis == 1 && extent % whole.format.block != 0;
      if (has_padding || offset % target_.Alignment() != 0 ||
          (interleaved && !CanLieBetweenChannels(part))) {
        return;
      }
      offsets.emplace_back(root, offset);
      offset += interleaved ? extent * SizeOf(whole.type.dtype) : BytesOf(graph_[part]);
    }

    members_[result].is_joined_in_place = true;
    Lifetime& lifetime = members_[result].lifetime;
    for (const auto& [root, part_offset] : offsets) {
      AliasGroups::Member& part = members_[root];
      part.root = result;
      part.offset = part_offset;
      if (interleaved) part.pixel_channels = static_cast<int32_t>(whole.type.shape[1].Value());
      lifetime = {std::min(lifetime.first, part.lifetime.first),
                  std::max(lifetime.last, part.lifetime.last)};
    }
  }

  // Points a tensor past its own root, which must be settled, to that of the outermost group.
  void Settle(ValueId id) {
    AliasGroups::Member& member = members_[id];
    const AliasGroups::Member& parent = members_[member.root];
    if (parent.root == member.root) return;
    member.offset += parent.offset;
    member.root = parent.root;
  }

  const Graph& graph_;
  const Backend& target_;
  std::vector<int> uses_;
  std::vector<const Node*> writers_;  ///< By value; null for one that cannot move.
  std::vector<AliasGroups::Member> members_;
  std::vector<ValueId> computed_;
};

}  // namespace

AliasGroups FindAliasGroups(const Graph& graph, const Backend& target) {
  return Finder(graph, target).Find();
}

}  // namespace tensorrt
