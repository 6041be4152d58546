#pragma once

#include <string>
#include <vector>

#include "os/system.h"

// Where each system keeps the libraries of its GPUs, in the order in which to try them.

namespace tensorrt::os {

template <System system = kSystem>
std::vector<std::string> OpenCLLibraries() {
  if constexpr (system == System::kWindows) return {"OpenCL.dll"};
  if constexpr (system == System::kApple) {
    return {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
  }
  if constexpr (system == System::kAndroid) {
    std::vector<std::string> paths = {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so"};
    for (const std::string root : {"/vendor", "/system/vendor", "/system"}) {
      for (const char* file : {"libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so"}) {
        paths.push_back(root + (sizeof(void*) == 8 ? "/lib64/" : "/lib/") + file);
      }
    }
    return paths;
  }
  // Some ARM boards ship the Mali driver without an ICD loader.
  return {"libOpenCL.so.1",
          "libOpenCL.so",
          "/opt/rocm/lib/libOpenCL.so.1",
          "/usr/local/cuda/lib64/libOpenCL.so.1",
          "libmali.so.1",
          "libmali.so"};
}

/// The names with "-release" are those in the Python package wgpu.
inline std::vector<std::string> WgpuLibraries() {
  if constexpr (kSystem == System::kWindows) return {"wgpu_native.dll", "wgpu_native-release.dll"};
  if constexpr (kSystem == System::kApple) {
    return {"libwgpu_native.dylib", "libwgpu_native-release.dylib",
            "/opt/homebrew/lib/libwgpu_native.dylib", "/usr/local/lib/libwgpu_native.dylib"};
  }
  return {"libwgpu_native.so", "libwgpu_native-release.so"};
}

/// A part of NVIDIA's driver for Linux.
inline constexpr const char* kPtxCompilerLibrary = "libnvidia-ptxjitcompiler.so.1";

}  // namespace tensorrt::os
