#include "passes/optimize.h"

#include <initializer_list>

#include "passes/rules.h"
#include "passes/simplify/common_subexpressions.h"
#include "passes/simplify/dead_code.h"
#include "passes/simplify/tied_tables.h"
#include "passes/weight_watch.h"

namespace tensorrt {
namespace {

// Each round leaves a correct graph, and real models settle in two or three.
constexpr int kMaxRounds = 4;

Graph& WithoutDeadCode(Graph& graph) {
  RemoveDeadCode(graph);
  return graph;
}

class Pipeline {
 public:
  Pipeline(Graph& graph, const Backend& backend, const Limits& limits)
      : graph_(WithoutDeadCode(graph)),
        folder_(backend, limits.max_folded_bytes),
        rewriter_(graph, folder_),
        watch_(graph) {}

  void Simplify() {
    for (int round = 0; round < kMaxRounds; ++round) {
      const bool rewritten = Once({rule::SimplifyElementwise, rule::SimplifyMovement,
                                   rule::GatherAsSlice, rule::MergeTransposes});
      const bool shared = ShareCommonSubexpressions(graph_);
      if (shared) watch_.Check();
      if (rewritten || shared || round == 0) RemoveDeadCode(graph_);
      if (!rewritten && !shared) break;
    }
  }

  void Fuse() {
    // Patterns of single operations, which later steps would blur.
    Once({rule::FuseNormalize, rule::FuseAttention, rule::SwapHalves, rule::SelectBeforeDequantize,
          rule::MendExportedAtan2});
    Simplify();
    Once({rule::FuseCausalMask, rule::TransposeWeightsInMatMul, rule::FusePadding,
          rule::FuseDequantize, rule::KeepWeightsQuantized, rule::FuseIntegerCast, rule::FuseLinear,
          rule::MergeParallelBranches, rule::FuseNormalizeAffine, rule::SimplifyMovement});
    Once({rule::KeepBatchFirst, rule::FuseLinear, rule::KeepWeightsNarrow});
    if (ShareTiedTables(graph_)) watch_.Check();
    folder_.FoldLeftovers();
    Simplify();

    // Functions of one tensor first, since a product can absorb only those.
    Repeatedly({rule::FuseUnaryChain, rule::FuseActivation, rule::HoistElementwise,
                rule::RemoveRequantize, rule::SimplifyMovement, rule::MergeTransposes});
    Repeatedly({rule::RemoveRequantize, rule::FuseElementwise, rule::HoistElementwise});
    Once({rule::FuseAnyActivation, rule::MergeProjections});
    Simplify();
    Once({rule::ExposeChannelsLast, rule::MergeCopies, rule::TransposeDataInMatMul,
          rule::SimplifyMovement});
    RemoveDeadCode(graph_);
  }

 private:
  bool Once(std::initializer_list<Rule> rules) {
    const bool changed = rewriter_.Sweep(rules);
    if (changed) watch_.Check();
    return changed;
  }

  void Repeatedly(std::initializer_list<Rule> rules) {
    for (int round = 0; round < kMaxRounds; ++round) {
      if (!Once(rules)) break;
    }
  }

  Graph& graph_;
  ConstantFolder folder_;
  Rewriter rewriter_;
  WeightWatch watch_;
};

}  // namespace

void Optimize(Graph& graph, const Backend& folder, const Limits& limits) {
  Pipeline pipeline(graph, folder, limits);
  pipeline.Simplify();
  pipeline.Fuse();
}

void Simplify(Graph& graph, const Backend& folder, const Limits& limits) {
  Pipeline(graph, folder, limits).Simplify();
}

}  // namespace tensorrt
