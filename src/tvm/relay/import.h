#pragma once

#include <tensorrt/options.h>

#include <memory>
#include <string_view>

#include "tvm/library.h"
#include "tvm/relay/code.h"

namespace tensorrt::tvm::relay {

inline constexpr std::string_view kMagic = "\x1d\x15\x14\x42\x2f\xde\x25\xd2";

/// Whether the bytes start as a serialised Relay VM executable does.
inline bool IsExecutable(Bytes bytes) { return AsText(bytes).starts_with(kMagic); }

/// Translates an executable's function "main" into a model. `library` holds its kernels; it may be
/// null if there are none, or if all are among `LoadOptions::kernels`.
Code Import(Bytes executable, std::shared_ptr<const Library> library, const LoadOptions& options);

}  // namespace tensorrt::tvm::relay
