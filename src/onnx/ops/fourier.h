#pragma once

#include "onnx/tensor.h"

namespace tensorrt::onnx {

/// The first `bins` of the discrete Fourier transform of length `n`, of [..., samples, 1 or 2].
/// Missing samples are 0. Returns [..., bins, 2].
Tensor FourierTransform(Tensor x, const Dim& n, const Dim& bins, bool inverse);

}  // namespace tensorrt::onnx
