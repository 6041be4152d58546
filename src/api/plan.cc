#include "api/plan.h"

#include <tensorrt/library_info.h>

#include <algorithm>

#include "base/error.h"
#include "formats/plan_graph.h"
#include "formats/plan_programs.h"

namespace tensorrt {
namespace {

constexpr std::string_view kKnownTags[] = {plan::kGraphTag,       plan::kConstantsTag,
                                           plan::kPackedIndexTag, plan::kPackedDataTag,
                                           plan::kProgramsTag,    plan::kHashesTag};

std::string LibraryVersion() { return GetLibraryInfo()["VERSION"]; }

// These options act before the passes, and a plan holds what came after them.
void CheckOptionsApply(const Graph& graph, const LoadOptions& options) {
  const auto reject = [](std::string_view what) {
    Fail(ErrorCode::kInvalidArgument,
         "a plan is already optimised, so {} must be given when it is compiled", what);
  };
  if (!options.weights.empty()) reject("weights");
  if (!options.image_inputs.empty()) reject("image inputs");
  for (const auto& entry : options.shapes) {
    const auto has_shape = [&](ValueId id) {
      return graph[id].name == entry.first && graph[id].type.shape == ToDims(entry.second);
    };
    if (std::none_of(graph.main.parameters.begin(), graph.main.parameters.end(), has_shape)) {
      reject("the shape of " + Quoted(entry.first));
    }
  }
}

}  // namespace

Plan ReadPlan(std::span<const std::byte> file, const plan::Holder& holder,
              const LoadOptions& options) {
  const plan::Container container(file, kKnownTags);
  SavedWeights weights;
  Graph graph = plan::ReadGraph(container, holder, options.limits, LibraryVersion(), weights);
  if (options.verify_weights) weights.pending.CheckAll();
  CheckOptionsApply(graph, options);
  CacheEntries cache = plan::ReadPrograms(container);
  const auto is_binary = [](const auto& entry) { return entry.first.first != kTuningKind; };
  const auto binaries = static_cast<size_t>(std::count_if(cache.begin(), cache.end(), is_binary));
  if (!options.allow_native_code) std::erase_if(cache, is_binary);
  return {std::move(graph), std::move(weights),
          std::make_shared<const CacheEntries>(std::move(cache)), binaries,
          options.allow_native_code};
}

void WritePlan(const std::string& path, const Graph& graph, const PackedWeights& packed,
               const CacheEntries& cache) {
  const plan::GraphWriter writer(graph, packed, LibraryVersion());
  std::vector<plan::Section> sections = writer.Sections();
  plan::Encoder programs;
  if (!cache.empty()) sections.push_back(plan::WritePrograms(cache, programs));
  plan::WriteSections(path, sections);
}

}  // namespace tensorrt
