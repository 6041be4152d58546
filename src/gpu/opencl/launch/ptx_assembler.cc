#include "gpu/opencl/launch/ptx_assembler.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "os/drivers.h"
#include "os/library.h"

namespace tensorrt::opencl {
namespace {

// A part of NVIDIA's PTX Compiler API, whose functions return 0 for success.
struct Assembler {
  Assembler() {
    std::string problem;
    void* library = os::OpenLibrary(os::kPtxCompilerLibrary, problem);
    const auto find = [&](auto& function, const char* name) {
      return os::FindFunction(library, name, function);
    };
    exists = library != nullptr && find(create, "nvPTXCompilerCreate") &&
             find(compile, "nvPTXCompilerCompile") &&
             find(get_size, "nvPTXCompilerGetCompiledProgramSize") &&
             find(get_code, "nvPTXCompilerGetCompiledProgram") &&
             find(destroy, "nvPTXCompilerDestroy");
  }

  bool exists = false;
  int (*create)(void** job, size_t length, const char* ptx) = nullptr;
  int (*compile)(void* job, int option_count, const char* const* options) = nullptr;
  int (*get_size)(void* job, size_t* size) = nullptr;
  int (*get_code)(void* job, void* code) = nullptr;
  int (*destroy)(void** job) = nullptr;
};

// Such as "sm_90".
std::string_view TargetOf(std::string_view ptx) {
  ptx.remove_prefix(std::min(ptx.find("sm_", ptx.find("\n.target")), ptx.size()));
  return ptx.substr(0, ptx.find_first_of(", \n"));
}

}  // namespace

std::string WithHopperInstructions(std::string ptx) {
  if (ptx.find(kHopperMarks[0]) == std::string::npos) return ptx;
  for (const std::string_view mark : kHopperMarks) {
    for (size_t at = 0; (at = ptx.find(mark, at)) != std::string::npos;) {
      ptx.replace(at, mark.size(), mark.size(), ' ');
    }
  }
  const std::string_view target = TargetOf(ptx);
  return ptx.replace(target.data() - ptx.data(), target.size(), "sm_90a");
}

std::string AssemblePtx(const std::string& ptx, std::string_view build_options) {
  static const Assembler assembler;
  void* job = nullptr;
  if (!assembler.exists || assembler.create(&job, std::strlen(ptx.c_str()), ptx.c_str()) != 0) {
    return {};
  }
  const std::unique_ptr<void*, int (*)(void**)> owner(&job, assembler.destroy);

  const std::string target = "--gpu-name=" + std::string(TargetOf(ptx));
  const char* options[] = {target.c_str(), "--maxrregcount=128"};
  const int count = build_options.find(kEarlyLoadsOption) != std::string_view::npos ? 2 : 1;
  size_t size = 0;
  if (assembler.compile(job, count, options) != 0 || assembler.get_size(job, &size) != 0) return {};
  std::string code(size, '\0');
  if (assembler.get_code(job, code.data()) != 0) return {};
  return code;
}

}  // namespace tensorrt::opencl
