#include "onnx/named_extents.h"

#include <algorithm>

namespace tensorrt::onnx {
namespace {

constexpr int kMaxAxesApart = 8;
constexpr size_t kMaxPairs = 256;

// Where two symbols occur among some operands.
struct Occurrences {
  Occurrences(std::span<const Operand> operands, const Dim& first, const Dim& second) {
    for (const Operand& operand : operands) {
      int in_operand = 0;
      for (const Dim& extent : operand.type.shape) {
        int in_extent = 0;
        extent.ForEachSymbol([&](Symbol symbol) {
          in_extent |= (symbol == first.AsSymbol() ? 1 : 0) | (symbol == second.AsSymbol() ? 2 : 0);
        });
        share_extent |= in_extent == 3;
        in_operand |= in_extent;
      }
      share_operand |= in_operand == 3;
      counts[0] += in_operand & 1;
      counts[1] += in_operand >> 1;
    }
  }

  int counts[2]{};  // Of operands.
  bool share_operand = false;
  bool share_extent = false;
};

bool BelongTogether(const Call& call, const Dim& first, const Dim& second) {
  const Occurrences in(call.inputs, first, second);
  const Occurrences out(call.outputs, first, second);
  const bool adds_or_multiplies =
      call.op.Is<op::Concat>() || (call.op.Is<op::Reshape>() && in.share_operand);
  if (out.share_extent && !in.share_extent && !adds_or_multiplies) return true;
  const auto gives_way = [&](int i) {
    return in.counts[i] == 1 && out.counts[i] == 0 && in.counts[1 - i] + out.counts[1 - i] > 0;
  };
  return !in.share_operand && (gives_way(0) || gives_way(1));
}

}  // namespace

void NamedExtents::Rewind() {
  next_ = 0;
  apart_.clear();
}

// The caches of different layers never meet, but as state they must grow together.
bool NamedExtents::IsTakenAtItsWord(std::string_view name) const {
  int64_t axes = 0;
  for (const ValueInfoProto& input : graph_.inputs) {
    if (!input.type.shape) continue;
    const int64_t count = std::ranges::count(*input.type.shape, name, &DimensionProto::name);
    const auto mentions = [&](const char* word) { return input.name.find(word) != name.npos; };
    if (count > 0 && (mentions("past") || mentions("cache"))) return true;
    if ((axes += count) > kMaxAxesApart) return true;
  }
  return apart_.size() > kMaxPairs;
}

Dim NamedExtents::Next(std::string_view name, Emitter& make) {
  const size_t index = next_++;
  if (index == axes_.size()) {
    const size_t first = std::ranges::find(axes_, name, &Axis::name) - axes_.begin();
    axes_.push_back({name, first < index && IsTakenAtItsWord(name) ? first : index});
  }
  Axis& axis = axes_[index];
  if (axis.leader != index) return axes_[axis.leader].extent;
  for (size_t other = 0; other < index; ++other) {
    if (axes_[other].name == name && axes_[other].leader == other)
      apart_.emplace_back(other, index);
  }
  return axis.extent = make.NewExtent(std::string(name));
}

void NamedExtents::Watch(const Call& call) {
  bool has_tied = false;
  for (const auto& [first, second] : apart_) {
    if (!BelongTogether(call, axes_[first].extent, axes_[second].extent)) continue;
    Tie(first, second);
    has_tied = true;
  }
  if (has_tied) throw Tied();
}

bool NamedExtents::TieAll() {
  for (const auto& [first, second] : apart_) Tie(first, second);
  return !apart_.empty();
}

void NamedExtents::Tie(size_t first, size_t second) {
  const auto [kept, gone] = std::minmax({axes_[first].leader, axes_[second].leader});
  for (Axis& axis : axes_) {
    if (axis.leader == gone) axis.leader = kept;
  }
}

}  // namespace tensorrt::onnx
