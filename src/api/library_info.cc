#include <tensorrt/c_api.h>
#include <tensorrt/library_info.h>

namespace tensorrt {

std::map<std::string, std::string> GetLibraryInfo() {
  const auto state = [](bool on) { return on ? "ON" : "OFF"; };
  return {
      {"VERSION", TENSORRT_VERSION},
      {"USE_TVM", state(TENSORRT_HAS_TVM)},
      {"USE_ONNX", state(TENSORRT_HAS_ONNX)},
      {"USE_OPENCL", state(TENSORRT_HAS_OPENCL)},
      {"USE_OPENCL_ENABLE_HOST_PTR", state(TENSORRT_HAS_OPENCL && TENSORRT_HAS_HOST_PTR)},
      {"USE_OPENCL_LINK_LOADER", state(TENSORRT_HAS_OPENCL && TENSORRT_HAS_LINKED_LOADER)},
      {"USE_WEBGPU", state(TENSORRT_HAS_WEBGPU)},
      {"USE_GENERATOR", state(TENSORRT_HAS_GENERATOR)},
      {"USE_RPC", state(TENSORRT_HAS_RPC)},
  };
}

}  // namespace tensorrt

const char* tensorrt_version() { return TENSORRT_VERSION; }
