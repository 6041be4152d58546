#include "gpu/opencl/launch/ptx_assembler.h"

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

}  // namespace

std::string AssemblePtx(const std::string& ptx, int compute_capability) {
  static const Assembler assembler;
  void* job = nullptr;
  if (!assembler.exists || assembler.create(&job, std::strlen(ptx.c_str()), ptx.c_str()) != 0) {
    return {};
  }
  const std::unique_ptr<void*, int (*)(void**)> owner(&job, assembler.destroy);

  const std::string target = "--gpu-name=sm_" + std::to_string(compute_capability);
  const char* option = target.c_str();
  size_t size = 0;
  if (assembler.compile(job, 1, &option) != 0 || assembler.get_size(job, &size) != 0) return {};
  std::string code(size, '\0');
  if (assembler.get_code(job, code.data()) != 0) return {};
  return code;
}

}  // namespace tensorrt::opencl
