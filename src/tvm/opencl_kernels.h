#pragma once

#include <memory>
#include <span>

#include "backend/backend.h"
#include "tvm/abi.h"
#include "tvm/module_blob.h"

namespace tensorrt::tvm {

/// A library's OpenCL kernels, built for one queue.
class OpenCLKernels {
 public:
  virtual ~OpenCLKernels() = default;
  virtual void Enqueue(size_t kernel, const ArgumentList& arguments) = 0;
};

/// The programs go through the backend's caches. `kernels` must outlive the result.
std::unique_ptr<OpenCLKernels> BuildOpenCLKernels(std::span<const OpenCLKernel> kernels,
                                                  Queue& queue);

}  // namespace tensorrt::tvm
