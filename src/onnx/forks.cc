#include "onnx/forks.h"

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "onnx/control.h"
#include "onnx/running_order.h"

namespace tensorrt::onnx {
namespace {

constexpr int kMaxOpenForks = 31;
constexpr std::string_view kUnusual = "a rank depends on the run here; fix the input shapes";

// Whether the nodes that follow lose nothing by reading either.
bool AreAlike(Tensor a, Tensor b, int32_t first_inner) {
  if (a->is_sequence || b->is_sequence || a.Rank() != b.Rank()) return false;
  for (int axis = 0; axis < a.Rank(); ++axis) {
    const Dim &mine = a.Extent(axis), &theirs = b.Extent(axis);
    if (mine.IsStatic() && theirs.IsStatic() && mine != theirs) return false;
  }
  return a.Make().Known(a) || b.Make().Known(b) ? AreSameNumbers(a, b, first_inner) : true;
}

}  // namespace

Forks::Forks(Emitter& make, const GraphProto& graph)
    : make_(make),
      graph_(graph),
      order_(RunningOrder(graph)),
      first_inner_(make.FirstInnerSymbol()) {}

bool Forks::Define(std::string_view name, Tensor value) {
  if (Find(name)) return false;
  path_.back()->values.emplace(name, value);
  if (path_.size() > 1 && std::ranges::count(forked_names_, name) == 0) {
    forked_names_.push_back(name);
  }
  return true;
}

std::optional<Tensor> Forks::Find(std::string_view name) const {
  for (const Side* side : path_) {
    if (const auto found = side->values.find(name); found != side->values.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

bool Forks::IsRead(std::string_view name) {
  FindLastReads();
  return last_reads_.contains(name);
}

void Forks::FindLastReads() {
  if (!last_reads_.empty()) return;
  for (size_t step = 0; step < order_.size(); ++step) {
    ForEachRead(*order_[step], [&](std::string_view name) { last_reads_[name] = step; });
  }
  for (const ValueInfoProto& output : graph_.outputs) last_reads_[output.name] = order_.size();
}

void Forks::LowerNodes(FunctionRef<void(const NodeProto&)> lower) {
  for (size_t step = 0; step < order_.size(); ++step) {
    const NodeProto& node = *order_[step];
    bool is_shared = !trunk_.sides.empty();
    if (is_shared) {
      ForEachRead(node, [&](std::string_view name) {
        is_shared &= std::ranges::count(forked_names_, name) == 0;
      });
    }
    try {
      if (is_shared) lower(node);
    } catch (const Undecided&) {
      is_shared = false;
    }
    if (!is_shared) Lower(trunk_, [&] { lower(node); });
    if (!trunk_.sides.empty()) JoinIfAlike(step);
  }
}

void Forks::Lower(Side& side, FunctionRef<void()> lower) {
  while (side.sides.empty()) {
    try {
      return lower();
    } catch (const Undecided& open) {
      make_.CountStep();
      side.condition = open.condition;
      side.first_inner = make_.SymbolCount();
      side.sides = {{.knowledge = {{open.condition}}}, {.knowledge = {{1 - open.condition}}}};
      if (++forks_ > kMaxOpenForks) KeepOnly(side, 0, kUnusual);
    }
  }
  std::exception_ptr failures[2];
  std::string complaint;
  for (const int i : {0, 1}) {
    try {
      Enter(side.sides[i], [&] { Lower(side.sides[i], lower); });
    } catch (const Error& error) {
      if (!IsFaultOfShapes(error) && (i == 0 || error.Code() != ErrorCode::kUnsupported)) throw;
      failures[i] = std::current_exception();
      complaint = error.what();
    }
  }
  if (failures[0] && failures[1]) std::rethrow_exception(failures[0]);
  if (failures[0] || failures[1]) KeepOnly(side, failures[0] ? 1 : 0, complaint);
}

void Forks::Enter(Side& side, FunctionRef<void()> action) {
  const std::unique_ptr<Forks, void (*)(Forks*)> leave(this, [](Forks* f) { f->path_.pop_back(); });
  path_.push_back(&side);
  make_.Resume(side.block, side.knowledge, action);
}

void Forks::KeepOnly(Side& fork, int kept, std::string_view complaint) {
  Side side = std::move(fork.sides[kept]);
  const std::string_view outer_name = make_.SetNodeName("rank");
  make_.Require(kept == 0 ? fork.condition : 1 - fork.condition, complaint);
  make_.SetNodeName(outer_name);
  make_.Adopt(std::move(side.block), side.knowledge);
  fork.values.merge(side.values);
  fork.condition = side.condition;
  fork.first_inner = side.first_inner;
  fork.sides = std::move(side.sides);
  --forks_;
  std::erase_if(forked_names_, [&](std::string_view name) { return trunk_.values.contains(name); });
}

std::vector<Tensors> Forks::OnEachSide(Side& side, FunctionRef<Tensors()> values) {
  if (side.sides.empty()) return {values()};
  std::vector<Tensors> all;
  for (Side& inner : side.sides) {
    Enter(inner, [&] { std::ranges::move(OnEachSide(inner, values), std::back_inserter(all)); });
  }
  return all;
}

Tensors Forks::Join(Side& side, FunctionRef<Tensors()> values) {
  if (side.sides.empty()) return values();
  Tensors results[2];
  std::vector<Block> blocks;
  for (const int i : {0, 1}) {
    Enter(side.sides[i], [&] { results[i] = Join(side.sides[i], values); });
    blocks.push_back(std::move(side.sides[i].block));
  }
  side.sides.clear();
  return JoinBranches(make_.Number(side.condition, DType::kBool), std::move(blocks), results,
                      side.first_inner);
}

void Forks::JoinIfAlike(size_t step) {
  std::erase_if(forked_names_,
                [&](std::string_view name) { return !IsRead(name) || last_reads_[name] <= step; });
  const auto needed = [&] {
    Tensors values;
    for (const std::string_view name : forked_names_) values.push_back(Find(name).value());
    return values;
  };
  const std::vector<Tensors> all = OnEachSide(trunk_, needed);
  const auto are_alike = [&](Tensor a, Tensor b) { return AreAlike(a, b, trunk_.first_inner); };
  for (const Tensors& values : all) {
    if (!std::ranges::equal(all[0], values, are_alike)) return;
  }
  const Tensors joined = Join(trunk_, needed);
  for (size_t i = 0; i < joined.size(); ++i) {
    trunk_.values[forked_names_[i]] = joined[i];
    make_.SetName(joined[i], forked_names_[i]);
  }
  forked_names_.clear();
  forks_ = 0;
}

Tensors Forks::Finish(FunctionRef<Tensors()> results, std::vector<size_t>* open_ranks) {
  const std::vector<Tensors> all = OnEachSide(trunk_, results);
  std::vector<size_t> open;
  for (size_t i = 0; i < all[0].size() && all.size() > 1; ++i) {
    const auto differs = [&](const Tensors& other) { return !HaveOneRank(all[0][i], other[i]); };
    if (std::ranges::any_of(all, differs)) open.push_back(i);
  }
  if (open.empty()) return Join(trunk_, results);
  if (open_ranks == nullptr) {
    if (!HasSymbolFrom(trunk_.condition, first_inner_)) make_.Decide(trunk_.condition);
    KeepOnly(trunk_, make_.Decided(trunk_.condition).value_or(true) ? 0 : 1, kUnusual);
    return Finish(results, nullptr);
  }
  *open_ranks = open;
  return Join(trunk_, [&] {
    Tensors values = results();
    for (const size_t i : open) {
      values.push_back(make_.Full({values[i].Rank(), 0}, 0, DType::kFloat32));
      for (const Tensors& other : all) {
        values[i] = values[i].WithRank(std::max(values[i].Rank(), other[i].Rank()));
      }
    }
    return values;
  });
}

}  // namespace tensorrt::onnx
