#pragma once

#include <span>
#include <string>
#include <string_view>

// NVIDIA's compiler takes one program at a time, and spends most of each on its own headers. So
// several of the library's programs are built as one.

namespace tensorrt::opencl {

/// One text in which the programs see neither each other's macros nor each other's names. It counts
/// on functions, types and constants having names in mixed case, as all in kernels/ do.
std::string JoinPrograms(std::span<const std::string> texts);

/// What a kernel of program number `index` is called there.
std::string JoinedName(std::string_view kernel, size_t index);

}  // namespace tensorrt::opencl
