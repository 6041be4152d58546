#pragma once

#include <tensorrt/options.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "backend/plan_cache.h"
#include "formats/plan_arrays.h"
#include "formats/saved_weights.h"
#include "graph/graph.h"

// Assembles plan files from the sections that their owners write.

namespace tensorrt {

struct Plan {
  Graph graph;
  SavedWeights weights{};
  std::shared_ptr<const CacheEntries> cache{};  ///< Without binaries, unless they are allowed.
  size_t binaries = 0;                          ///< Of programs, in the file.
  bool allows_binaries = false;
};

/// The result keeps the holder's owner, if that lets it use `file` in place.
Plan ReadPlan(std::span<const std::byte> file, const plan::Holder& holder,
              const LoadOptions& options);

void WritePlan(const std::string& path, const Graph& graph, const PackedWeights& packed = {},
               const CacheEntries& cache = {});

}  // namespace tensorrt
