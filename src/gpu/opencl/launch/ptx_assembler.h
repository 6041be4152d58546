#pragma once

#include <string>
#include <string_view>

namespace tensorrt::opencl {

/// A generous limit makes the assembler generous with registers. The driver does not put it in PTX.
inline constexpr std::string_view kEarlyLoadsOption = " -cl-nv-maxrregcount=128";

/// Turns PTX into machine code, through the assembler that NVIDIA's driver installs. Returns an
/// empty string if there is no assembler or it fails. Threads may assemble at the same time.
std::string AssemblePtx(const std::string& ptx, std::string_view build_options);

/// NVIDIA's OpenCL compiler aims at sm_90, which lacks Hopper's own instructions. A kernel writes
/// those between these marks, so that they pass through it as comments.
inline constexpr std::string_view kHopperMarks[] = {"/*sm_90a", "sm_90a*/"};

/// PTX that has those marks loses them, and is aimed at sm_90a.
std::string WithHopperInstructions(std::string ptx);

}  // namespace tensorrt::opencl
