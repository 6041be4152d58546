#pragma once

#include <memory>
#include <string>

#include "backend/backend.h"
#include "gpu/context.h"

// The primitives that have one kernel each, and so nothing to tune. These three are `Backend`'s
// methods.

namespace tensorrt::gpu {

std::string WhyGeneralUnsupported(const Context& context, const Call& call);
FormatChoice ChooseGeneralFormats(const Context& context, const Call& call, Readers readers);
std::unique_ptr<Kernel> PrepareGeneral(const Context& context, const Call& call);

/// The same for a call that runs as `primitive` says.
struct Primitive;
std::unique_ptr<Kernel> PrepareGeneral(const Context& context, const Call& call,
                                       const Primitive& primitive);

}  // namespace tensorrt::gpu
