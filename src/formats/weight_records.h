#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "formats/weight_index.h"

// What reading weights takes wherever their bytes come from: a file, or a download in a browser.

namespace tensorrt::weights {

/// Throws unless `path`, which is relative to an index, stays in the index's folder.
void CheckShardPath(const std::string& path);

std::vector<const Record*> InFileOrder(const Shard& shard);

/// Throws unless names are unique and every record has its own bytes, as many as its shape needs.
/// The memory that the records ask for is then bounded by the shards' size.
void CheckRecords(std::span<const Shard> shards);

/// Turns stored bytes into the elements that fill `bytes`. Narrowed ones lie in its second half.
void DecodeInPlace(std::span<std::byte> bytes, DType dtype, bool is_narrowed);

}  // namespace tensorrt::weights
