#include <algorithm>
#include <cmath>
#include <map>

#include "onnx/ops/families.h"
#include "onnx/ops/forest.h"
#include "onnx/ops/predictions.h"

namespace tensorrt::onnx {
namespace {

std::span<const int64_t> OnePerEntry(const OpContext& c, const std::string& name, size_t count) {
  Check(c.Ints(name).size() == count, "the lists of its nodes or leaves differ in length");
  return c.Ints(name);
}

// The older operators number each node within its tree. `role` is "class" or "target".
Forest ReadNumberedNodes(const OpContext& c, const std::string& role) {
  static constexpr std::string_view kTests[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const std::span<const std::string_view> modes = c.Texts("nodes_modes");
  const auto list = [&](const char* name) { return OnePerEntry(c, name, modes.size()); };
  const auto trees = list("nodes_treeids"), ids = list("nodes_nodeids");
  const auto features = list("nodes_featureids");
  const auto passed = list("nodes_truenodeids"), failed = list("nodes_falsenodeids");
  const Extents missing = c.Ints("nodes_missing_value_tracks_true", modes.size(), 0);
  const std::vector<double> values = RealsOf(c, "nodes_values");
  Check(values.size() == modes.size(), "it needs a value for each node");

  Forest forest;
  std::map<std::pair<int64_t, int64_t>, int64_t> places;
  int64_t splits = 0;
  for (size_t i = 0; i < modes.size(); ++i) {
    const int64_t place = modes[i] == "LEAF" ? ~forest.leaves++ : splits++;
    Check(places.emplace(std::pair(trees[i], ids[i]), place).second, "a node is listed twice");
    if (i == 0 || trees[i] != trees[i - 1]) forest.roots.push_back(place);
  }
  const auto place_of = [&](int64_t tree, int64_t id) {
    const auto found = places.find({tree, id});
    Check(found != places.end(), "a node is missing");
    return found->second;
  };
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] == "LEAF") continue;
    const auto* test = std::ranges::find(kTests, modes[i]);
    Check(test != std::end(kTests), "a node's mode is unknown");
    forest.splits.push_back({features[i],
                             static_cast<Forest::Test>(test - kTests),
                             {values[i]},
                             missing[i] != 0,
                             place_of(trees[i], passed[i]),
                             place_of(trees[i], failed[i])});
  }
  const std::vector<double> weights = RealsOf(c, role + "_weights");
  const auto weighted_trees = OnePerEntry(c, role + "_treeids", weights.size());
  const auto weighted_ids = OnePerEntry(c, role + "_nodeids", weights.size());
  const auto columns = OnePerEntry(c, role + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const int64_t place = place_of(weighted_trees[i], weighted_ids[i]);
    if (place < 0) forest.weights.push_back({~place, columns[i], weights[i]});
  }
  return forest;
}

// Numbered as in TreeEnsemble.
enum Aggregate { kAverage, kSum, kMin, kMax };

Tensor Aggregated(const OpContext& c, const Forest& forest, int64_t how) {
  using op::ReduceKind;
  Check(how >= kAverage && how <= kMax, "the aggregate function is unknown");
  const Tensor y = Predict(forest, c.Input(0), c.Positive("n_targets"),
                           how == kMin   ? ReduceKind::kMin
                           : how == kMax ? ReduceKind::kMax
                                         : ReduceKind::kSum);
  return how == kAverage ? y / forest.roots.size() : y;
}

Tensor WithBase(Tensor scores, std::span<const double> base) {
  if (base.empty()) return scores;
  return scores + scores.Make().Reals(std::vector<float>(base.begin(), base.end()));
}

Tensor TreeEnsembleRegressor(OpContext& c) {
  constexpr Aggregate kByChoice[] = {kSum, kAverage, kMin, kMax};
  const Aggregate how = kByChoice[c.Choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Tensor y = Aggregated(c, ReadNumberedNodes(c, "target"), how);
  return Transformed(WithBase(y, RealsOf(c, "base_values")), PostTransformOf(c));
}

Tensor TreeEnsembleClassifier(OpContext& c) {
  const Tensor labels = Labels(c, "classlabels_int64s");
  Forest forest = ReadNumberedNodes(c, "class");
  const std::vector<double> base = RealsOf(c, "base_values");
  const PostTransform transform = PostTransformOf(c);
  const auto is_first = [&](const Forest::Weight& w) {
    return w.column == forest.weights[0].column;
  };
  Tensor scores;
  if (labels.Count() == 2 && std::ranges::all_of(forest.weights, is_first)) {
    // Whichever class the weights name, they are the second one's chance, or its margin.
    bool is_chance = transform == kNone;
    for (Forest::Weight& weight : forest.weights) {
      weight.column = 0;
      is_chance &= weight.value >= 0;
    }
    scores = WithBase(Predict(forest, c.Input(0), 1, op::ReduceKind::kSum),
                      std::span(base).last(std::min<size_t>(base.size(), 1)));
    scores = Concat({is_chance ? 1 - scores : -scores, scores}, 1);
  } else {
    scores =
        WithBase(Predict(forest, c.Input(0), labels.Count().Value(), op::ReduceKind::kSum), base);
  }
  c.SetOutput(1, Transformed(scores, transform));
  return BestLabels(labels, scores);
}

Tensor TreeEnsemble(OpContext& c) {
  const auto reals = [&](const char* name) {
    return c.Has(name) ? c.Constant(name).Reals().value() : std::vector<double>();
  };
  const std::vector<double> modes = reals("nodes_modes"), values = reals("nodes_splits");
  const std::vector<double> weights = reals("leaf_weights"), members = reals("membership_values");
  Check(values.size() == modes.size(), "it needs a value for each node");
  const Extents missing = c.Ints("nodes_missing_value_tracks_true", modes.size(), 0);
  const auto list = [&](const std::string& name) { return OnePerEntry(c, name, modes.size()); };
  const auto place = [&](const std::string& side, size_t i) {
    const int64_t id = list("nodes_" + side + "nodeids")[i];
    Check(id >= 0, "a node is missing");
    return list("nodes_" + side + "leafs")[i] != 0 ? ~id : id;
  };
  Forest forest{
      {c.Ints("tree_roots").begin(), c.Ints("tree_roots").end()}, {}, std::ssize(weights)};
  auto member = members.begin();
  for (size_t i = 0; i < modes.size(); ++i) {
    Check(modes[i] >= 0 && modes[i] <= int{Forest::kMember}, "a node's mode is unknown");
    Forest::Split& split =
        forest.splits.emplace_back(Forest::Split{list("nodes_featureids")[i],
                                                 static_cast<Forest::Test>(modes[i]),
                                                 {values[i]},
                                                 missing[i] != 0,
                                                 place("true", i),
                                                 place("false", i)});
    if (split.test != Forest::kMember) continue;
    const auto end = std::find_if(member, members.end(), [](double x) { return std::isnan(x); });
    Check(end != member, "a node has no members");
    split.values.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  const auto columns = OnePerEntry(c, "leaf_targetids", weights.size());
  for (int64_t i = 0; i < forest.leaves; ++i) forest.weights.push_back({i, columns[i], weights[i]});
  const int64_t transform = c.Int("post_transform", kNone);
  Check(transform >= kNone && transform <= kProbit, "the post transform is unknown");
  return Transformed(Aggregated(c, forest, c.Int("aggregate_function", kSum)),
                     static_cast<PostTransform>(transform))
      .Cast(c.Input(0).Type());
}

#define TENSORRT_NUMBERED_NODES                                                           \
  "base_values base_values_as_tensor nodes_falsenodeids nodes_featureids nodes_hitrates " \
  "nodes_hitrates_as_tensor nodes_missing_value_tracks_true nodes_modes nodes_nodeids "   \
  "nodes_treeids nodes_truenodeids nodes_values nodes_values_as_tensor post_transform "

constexpr Operator kOperators[] = {
    {"ai.onnx.ml.TreeEnsemble", 5, 1, TreeEnsemble,
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs "
     "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true "
     "nodes_modes nodes_splits nodes_trueleafs nodes_truenodeids post_transform tree_roots"},
    {"ai.onnx.ml.TreeEnsembleClassifier", 1, 1, TreeEnsembleClassifier,
     TENSORRT_NUMBERED_NODES "class_ids class_nodeids class_treeids class_weights "
                             "class_weights_as_tensor classlabels_int64s classlabels_strings"},
    {"ai.onnx.ml.TreeEnsembleRegressor", 1, 1, TreeEnsembleRegressor,
     TENSORRT_NUMBERED_NODES "aggregate_function n_targets target_ids target_nodeids "
                             "target_treeids target_weights target_weights_as_tensor"},
};

}  // namespace

Family TreeOperators() { return kOperators; }

}  // namespace tensorrt::onnx
