#pragma once

#include <tensorrt/model.h>

#include "api/plan.h"
#include "graph/graph.h"

namespace tensorrt {

class ImportedCode;

/// The library's and the tests' way into `Model`.
struct ModelAccess {
  /// Takes the graph as it is: no pass runs.
  static Model FromGraph(Graph graph, const Limits& limits = {});
  /// These two throw for a model that is bytecode. The first also makes a plan's pending checks.
  static const Graph& GraphOf(const Model& model);
  static const Plan& PlanOf(const Model& model);

  /// Null for a model that is a graph.
  static const ImportedCode* CodeOf(const Model& model);

  static uint64_t MemoryLimitOf(const Model& model);

 private:
  static const Model::Impl& ImplOf(const Model& model);
};

}  // namespace tensorrt
