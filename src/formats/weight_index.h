#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/extents.h"

// Every weight format comes down to a list of where each tensor's bytes lie.

namespace tensorrt::weights {

struct Record {
  std::string name;
  Extents shape{};
  DType dtype = DType::kFloat32;
  bool is_narrowed = false;  ///< float32 that is stored as bfloat16.
  int64_t offset = 0;
  int64_t bytes = 0;  ///< As stored.
};

struct Shard {
  std::string path;
  int64_t bytes = 0;
  std::string md5{};  ///< Empty if the format has none.
  std::vector<Record> records{};
};

/// Within a folder of sharded safetensors.
inline constexpr const char* kSafetensorsIndexName = "/model.safetensors.index.json";

/// Within a tensor cache's folder: today's name, and the older one.
inline constexpr const char* kCacheIndexNames[] = {"/tensor-cache.json", "/ndarray-cache.json"};

/// Far above any real index, and small enough to parse in memory.
inline constexpr int64_t kMaxIndexBytes = 100'000'000;
inline constexpr int64_t kMaxRank = 64;

}  // namespace tensorrt::weights
