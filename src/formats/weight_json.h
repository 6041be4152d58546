#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/weight_index.h"

// The two indexes that are JSON.

namespace tensorrt::weights {

/// Offsets count from the end of the header.
std::vector<Record> ParseSafetensorsHeader(std::string_view text);
std::string SafetensorsHeader(std::span<const Record> records);

/// Paths are relative to the index. That of sharded safetensors gives only paths, and -1 bytes.
std::vector<Shard> ParseCacheIndex(std::string_view text);
std::string CacheIndex(std::span<const Shard> shards);

}  // namespace tensorrt::weights
