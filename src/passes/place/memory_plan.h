#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/dtype.h"
#include "device/memory_scope.h"

// Tensors that are never live together share memory.

namespace tensorrt {

/// The steps that write a tensor and that last read it.
struct Lifetime {
  int64_t first = 0;
  int64_t last = 0;

  bool Overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

struct BufferRequest {
  int64_t bytes = 0;
  Lifetime lifetime;
};

struct BufferPlan {
  struct Place {
    size_t arena = 0;
    int64_t offset = 0;
  };
  std::vector<Place> places;  ///< By request.
  std::vector<int64_t> arena_bytes;
};

/// No arena exceeds `max_arena_bytes`, unless a single request does.
BufferPlan PlanBuffers(std::span<const BufferRequest> requests, int64_t alignment,
                       int64_t max_arena_bytes);

/// The most bytes that are live at one step: what no plan can beat.
int64_t LivePeakBytes(std::span<const BufferRequest> requests);

struct TextureShape {
  DType dtype = DType::kFloat32;
  TextureExtent extent;

  int64_t Bytes() const { return extent.width * extent.height * 4 * SizeOf(dtype); }
};

struct TextureRequest {
  TextureShape shape;
  Lifetime lifetime;
};

struct TexturePlan {
  std::vector<size_t> places;  ///< By request, an index into `textures`.
  std::vector<TextureShape> textures;
};

/// `requests` come in the order of their first steps. A texture grows to hold another tensor only
/// if that costs less than a new one.
TexturePlan PlanTextures(std::span<const TextureRequest> requests, int64_t max_texture_bytes);

}  // namespace tensorrt
