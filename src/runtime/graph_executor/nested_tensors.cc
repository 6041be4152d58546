#include "runtime/graph_executor/nested_tensors.h"

#include <algorithm>
#include <map>

#include "device/dltensor.h"

namespace tensorrt {
namespace {

int64_t ElementBytes(const Value& value) {
  return SizeOf(StoredType(value.type, value.format).dtype);
}

int64_t ChannelsOf(const Value& value) { return value.type.shape[1].Value(); }

// With the padding.
int64_t PixelBytes(const Value& value) {
  return StoredType(value.type, value.format).shape.back().Value() * ElementBytes(value);
}

class Nester {
 public:
  Nester(const Graph& graph, const Backend& target, AliasGroups& groups)
      : graph_(graph), target_(target), members_(groups.members) {
    for (const ValueId root : groups.computed) groups_[root];
    for (ValueId id = 0; id < std::ssize(members_); ++id) {
      if (Group* group = GroupOf(id)) group->values.push_back(id);
    }
    for (auto& [root, group] : groups_) {
      group.can_widen = group.values.size() == 1;
      group.is_pinned = graph[root].storage_id >= 0 || BytesOf(graph[root]) == 0 ||
                        IsTexture(graph[root].format.scope);
    }
    for (const ValueId id : graph.main.results) Pin(id);
    for (const Node& node : graph.main.nodes) {
      // These take a tensor for one run of bytes, or overwrite it.
      if (node.op.Is<op::Convert>() || node.op.Is<op::Reinterpret>() ||
          node.op.Is<op::External>() || node.op.IsControl() || node.op.TiedInputs() > 0 ||
          !SameDevice(node.device, target.Device())) {
        ForEachUse(node, [this](ValueId id) { Pin(id); });
        for (const ValueId id : node.outputs) Pin(id);
      }
    }
  }

  void Run() {
    for (const Node& node : graph_.main.nodes) {
      if (node.op.Is<op::Slice>()) TrySlice(node);
      if (node.op == op::Concat{1}) TryConcat(node);
    }
  }

 private:
  struct Group {
    std::vector<ValueId> values;
    bool can_widen = false;  ///< Each is a range of the root's channels.
    bool is_pinned = false;
  };

  Group* GroupOf(ValueId id) {
    const auto found = groups_.find(members_[id].root);
    return found != groups_.end() ? &found->second : nullptr;
  }

  void Pin(ValueId id) {
    if (Group* group = GroupOf(id)) group->is_pinned = true;
  }

  bool IsFree(ValueId id) { return GroupOf(id) != nullptr && !GroupOf(id)->is_pinned; }
  bool CanWiden(ValueId id) { return IsFree(id) && GroupOf(id)->can_widen; }

  // Puts the group of `root` at `offset` within that of `outer`.
  void Move(ValueId root, ValueId outer, int64_t offset, bool widens) {
    const ValueId new_root = members_[outer].root;
    const Value& whole = graph_[new_root];
    for (const ValueId id : groups_[root].values) {
      AliasGroups::Member& member = members_[id];
      member.root = new_root;
      member.offset += members_[outer].offset + offset;
      if (widens) {
        member.pixel_channels = static_cast<int32_t>(PixelBytes(whole) / ElementBytes(whole));
      }
      groups_[new_root].values.push_back(id);
    }
    groups_[new_root].can_widen &= widens;
    groups_.erase(root);
    Lifetime& lifetime = members_[new_root].lifetime;
    lifetime = {std::min(lifetime.first, members_[root].lifetime.first),
                std::max(lifetime.last, members_[root].lifetime.last)};
  }

  void TrySlice(const Node& node) {
    const ValueId source = node.inputs[0];
    const ValueId part = node.outputs[0];
    const Value& whole = graph_[source];
    if (!IsFree(source) || !IsFree(part) || members_[part].root != part ||
        whole.format != graph_[part].format) {
      return;
    }
    const bool widens = whole.format.layout == Layout::kChannelsLast;
    int64_t start = 0;
    if (widens) {
      const op::Slice& slice = *node.op.As<op::Slice>();
      op::Slice channels{Dims(whole.type.Rank()), Dims(whole.type.Rank(), 1), whole.type.shape};
      channels.starts[1] = start = slice.starts[1].Value();
      channels.shape[1] = slice.shape[1];
      // Its padding must be the source's.
      const int64_t end = start + ChannelsOf(graph_[part]);
      if (node.op != channels || !CanWiden(source) || !CanWiden(part) ||
          start % whole.format.block != 0 ||
          (end % whole.format.block != 0 && end != ChannelsOf(whole))) {
        return;
      }
    } else {
      if (whole.format.layout != Layout::kPlain) return;
      const StridedView view = AsStridedView(MakeCall(graph_, node));
      if (view.strides != Extents{1}) return;
      start = view.offset;
    }
    const int64_t offset = start * ElementBytes(whole);
    if (offset % target_.Alignment() != 0) return;
    Move(part, source, offset, widens);
    members_[part].is_joined_in_place = true;
  }

  // Parts that share a group must lie in it as they will in the result, and fill it.
  void TryConcat(const Node& node) {
    const ValueId result = node.outputs[0];
    const Value& whole = graph_[result];
    if (whole.format.layout != Layout::kChannelsLast || !CanWiden(result)) return;
    struct Place {
      int64_t offset;
      int64_t bytes_left;
    };
    std::map<ValueId, Place> places;
    int64_t offset = 0;
    for (const ValueId& part : node.inputs) {
      const bool is_padded = ChannelsOf(graph_[part]) % whole.format.block != 0;
      if (!CanWiden(part) || graph_[part].format != whole.format ||
          offset % target_.Alignment() != 0 || (is_padded && &part != &node.inputs.back())) {
        return;
      }
      const ValueId root = members_[part].root;
      const int64_t start = offset - members_[part].offset;
      Place& place = places.try_emplace(root, Place{start, PixelBytes(graph_[root])}).first->second;
      if (place.offset != start) return;
      place.bytes_left -= PixelBytes(graph_[part]);
      offset += PixelBytes(graph_[part]);
    }
    for (const auto& [root, place] : places) {
      if (place.bytes_left != 0) return;
    }
    for (const auto& [root, place] : places) Move(root, result, place.offset, true);
    members_[result].is_joined_in_place = true;
  }

  const Graph& graph_;
  const Backend& target_;
  std::vector<AliasGroups::Member>& members_;
  std::map<ValueId, Group> groups_;  ///< By root, for those that kernels write.
};

}  // namespace

void NestTensors(const Graph& graph, const Backend& target, AliasGroups& groups) {
  Nester(graph, target, groups).Run();
  std::erase_if(groups.computed, [&](ValueId id) { return groups.members[id].root != id; });
}

}  // namespace tensorrt
