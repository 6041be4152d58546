#pragma once

#include "tvm/relay/code.h"
#include "tvm/relay/file.h"

namespace tensorrt::tvm::relay {

/// The file's constants must all have their values. Function `i` becomes function `i + 1`, which
/// leaves the first for the caller to fill. The functions are verified.
Code Translate(const File& file);

}  // namespace tensorrt::tvm::relay
