#pragma once

#include <map>
#include <span>
#include <string>

namespace tensorrt::test {

/// Cases of ONNX's backend tests that do not pass.
struct KnownGap {
  const char* cases;  ///< A shell pattern.
  const char* fault;  ///< Part of the error that they must give.
  bool in_scope;      ///< False for training, chance, and data other than plain numeric tensors.
};

std::span<const KnownGap> KnownGaps();

/// How many cases pass, by set and group, such as "debian/node". A pattern above may cover cases
/// that pass too, so it takes these to notice one that starts or stops failing.
const std::map<std::string, int>& PassCounts();

}  // namespace tensorrt::test
