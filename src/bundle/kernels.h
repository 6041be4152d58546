#pragma once

#include <string>

#include "bundle/kernel_writer.h"

// Each of these sets the slots of a file in kernels/, and returns the kernel's name.

namespace tensorrt::bundle {

bool HasKernel(const Op& op);
std::string WriteKernel(KernelWriter& writer);

// ---- movement.cc ----

std::string Write(const op::Convert&, KernelWriter& w);
std::string Write(const op::Reinterpret&, KernelWriter& w);
std::string Write(const op::Transpose&, KernelWriter& w);
std::string Write(const op::Slice&, KernelWriter& w);
std::string Write(const op::Concat& concat, KernelWriter& w);
std::string Write(const op::Pad& pad, KernelWriter& w);
std::string Write(const op::Gather& gather, KernelWriter& w);
std::string Write(const op::Scatter& scatter, KernelWriter& w);
std::string Write(const op::Iota&, KernelWriter& w);
std::string Write(const op::UnpackPixels& unpack, KernelWriter& w);
std::string Write(const op::Elementwise& elementwise, KernelWriter& w);

// ---- reductions.cc ----

std::string Write(const op::Reduce& reduce, KernelWriter& w);
std::string Write(const op::Scan& scan, KernelWriter& w);
std::string Write(const op::Sort& sort, KernelWriter& w);
std::string Write(const op::Softmax& softmax, KernelWriter& w);
std::string Write(const op::Normalize& normalize, KernelWriter& w);
std::string Write(const op::Pool& pool, KernelWriter& w);
std::string Write(const op::Resample&, KernelWriter& w);

// ---- products.cc ----

std::string Write(const op::MatMul& matmul, KernelWriter& w);
std::string Write(const op::BlockMatMul& matmul, KernelWriter& w);
std::string Write(const op::Conv& conv, KernelWriter& w);
std::string Write(const op::ConvTranspose& conv, KernelWriter& w);
std::string Write(const op::Attention& attention, KernelWriter& w);

// ---- Slots that several kernels have ----

/// `outer`, `extent` and `inner`: the elements before, along and after an axis.
void SetAxis(const Extents& shape, int axis, Slots& slots);

/// For z, y and x: `in_x`, `out_x`, `size_x`, `stride_x`, `dilation_x`, `pad_x`, and `end_x`, where
/// the padding ends. The shapes are [N, C, spatial...].
void SetWindow(const op::Window& window, const Extents& in, const Extents& out, Slots& slots);

}  // namespace tensorrt::bundle
