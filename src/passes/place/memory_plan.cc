#include "passes/place/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "base/arithmetic.h"

namespace tensorrt {
namespace {

/// A step, whether it releases or claims, and the request.
using Event = std::tuple<int64_t, bool, size_t>;

// Within a step, outputs are claimed before inputs are released.
std::vector<Event> EventsInOrder(std::span<const BufferRequest> requests) {
  std::vector<Event> events;
  for (size_t i = 0; i < requests.size(); ++i) {
    events.push_back({requests[i].lifetime.first, false, i});
    events.push_back({requests[i].lifetime.last, true, i});
  }
  std::sort(events.begin(), events.end());
  return events;
}

// Puts a request at the top of the first arena that can grow to hold it, or of a new one.
template <typename TopOf>
BufferPlan::Place Extend(BufferPlan& plan, int64_t bytes, int64_t max_arena_bytes, TopOf top_of) {
  size_t arena = 0;
  while (arena < plan.arena_bytes.size() && bytes > max_arena_bytes - top_of(arena)) ++arena;
  const int64_t offset = arena < plan.arena_bytes.size() ? top_of(arena) : 0;
  if (arena == plan.arena_bytes.size()) plan.arena_bytes.push_back(0);
  plan.arena_bytes[arena] = std::max(plan.arena_bytes[arena], offset + bytes);
  return {arena, offset};
}

// Each request, largest first, takes the tightest gap among those that are live with it. This comes
// close to the live peak, in quadratic time.
BufferPlan PlanLargestFirst(std::span<const BufferRequest> requests, int64_t max_arena_bytes) {
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(requests[b].bytes, a) < std::pair(requests[a].bytes, b);
  });

  BufferPlan plan{std::vector<BufferPlan::Place>(requests.size()), {}};
  std::vector<size_t> by_offset;
  for (const size_t index : order) {
    const BufferRequest& request = requests[index];
    std::vector<int64_t> tops(plan.arena_bytes.size());
    int64_t tightest = INT64_MAX;
    BufferPlan::Place& place = plan.places[index];
    for (const size_t other : by_offset) {
      if (!request.lifetime.Overlaps(requests[other].lifetime)) continue;
      const auto [arena, offset] = plan.places[other];
      if (const int64_t gap = offset - tops[arena]; gap >= request.bytes && gap < tightest) {
        tightest = gap;
        place = {arena, tops[arena]};
      }
      tops[arena] = std::max(tops[arena], offset + requests[other].bytes);
    }
    if (tightest == INT64_MAX) {
      place =
          Extend(plan, request.bytes, max_arena_bytes, [&](size_t arena) { return tops[arena]; });
    }
    const auto lies_higher = [&](size_t other) { return plan.places[other].offset > place.offset; };
    by_offset.insert(std::find_if(by_offset.begin(), by_offset.end(), lies_higher), index);
  }
  return plan;
}

// Walks the steps like an allocator with a free list, in n log n.
BufferPlan PlanInRunningOrder(std::span<const BufferRequest> requests, int64_t max_arena_bytes) {
  BufferPlan plan{std::vector<BufferPlan::Place>(requests.size()), {}};
  std::multimap<int64_t, BufferPlan::Place> free_by_size;
  std::vector<int64_t> block_bytes(requests.size());
  for (const auto& [step, is_release, index] : EventsInOrder(requests)) {
    if (is_release) {
      free_by_size.emplace(block_bytes[index], plan.places[index]);
    } else if (const auto fit = free_by_size.lower_bound(requests[index].bytes);
               fit != free_by_size.end()) {
      std::tie(block_bytes[index], plan.places[index]) = *fit;
      free_by_size.erase(fit);
    } else {
      block_bytes[index] = requests[index].bytes;
      plan.places[index] = Extend(plan, block_bytes[index], max_arena_bytes,
                                  [&plan](size_t arena) { return plan.arena_bytes[arena]; });
    }
  }
  return plan;
}

TextureShape Covering(const TextureShape& a, const TextureShape& b) {
  return {a.dtype,
          {std::max(a.extent.width, b.extent.width), std::max(a.extent.height, b.extent.height)}};
}

}  // namespace

BufferPlan PlanBuffers(std::span<const BufferRequest> requests, int64_t alignment,
                       int64_t max_arena_bytes) {
  constexpr size_t kMostForQuadraticTime = 4096;
  std::vector<BufferRequest> padded(requests.begin(), requests.end());
  for (BufferRequest& request : padded) request.bytes = RoundUp(request.bytes, alignment);
  return padded.size() <= kMostForQuadraticTime ? PlanLargestFirst(padded, max_arena_bytes)
                                                : PlanInRunningOrder(padded, max_arena_bytes);
}

int64_t LivePeakBytes(std::span<const BufferRequest> requests) {
  int64_t live = 0;
  int64_t peak = 0;
  for (const auto& [step, is_release, index] : EventsInOrder(requests)) {
    live = CheckedAdd(live, is_release ? -requests[index].bytes : requests[index].bytes);
    peak = std::max(peak, live);
  }
  return peak;
}

TexturePlan PlanTextures(std::span<const TextureRequest> requests, int64_t max_texture_bytes) {
  // Bounds the search in graphs that are thousands of tensors wide.
  constexpr int kMostCandidates = 256;
  TexturePlan plan;
  std::set<std::pair<int64_t, size_t>> by_last_use;
  for (const auto& [shape, lifetime] : requests) {
    auto best = by_last_use.end();
    std::pair<int64_t, int64_t> least{shape.Bytes(), 0};  // Bytes added, then bytes in all.
    auto idle = by_last_use.lower_bound({lifetime.first, 0});
    for (int tried = 0; idle != by_last_use.begin() && tried < kMostCandidates; ++tried) {
      const TextureShape& texture = plan.textures[(--idle)->second];
      const int64_t grown = Covering(texture, shape).Bytes();
      const std::pair cost{grown - texture.Bytes(), grown};
      if (texture.dtype == shape.dtype && grown <= max_texture_bytes && cost < least) {
        least = cost;
        best = idle;
      }
    }
    const size_t index = best != by_last_use.end() ? best->second : plan.textures.size();
    if (best != by_last_use.end()) {
      plan.textures[index] = Covering(plan.textures[index], shape);
      by_last_use.erase(best);
    } else {
      plan.textures.push_back(shape);
    }
    by_last_use.emplace(lifetime.last, index);
    plan.places.push_back(index);
  }
  return plan;
}

}  // namespace tensorrt
