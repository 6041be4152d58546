#pragma once

#include <string>

namespace tensorrt::opencl {

/// Turns PTX into machine code, through the assembler that NVIDIA's driver installs. Returns an
/// empty string if there is no assembler or it fails. Threads may assemble at the same time.
std::string AssemblePtx(const std::string& ptx, int compute_capability);

}  // namespace tensorrt::opencl
