#pragma once

#include <span>

#include "onnx/op_context.h"

// Each file in this folder lowers one family of operators, and ends with their table.

namespace tensorrt::onnx {

using Family = std::span<const Operator>;

Family ActivationOperators();
Family ArithmeticOperators();
Family AttentionOperators();
Family CastOperators();
Family ControlFlowOperators();
Family ConvolutionOperators();
Family GeneratorOperators();
Family IndexingOperators();
Family LinearAlgebraOperators();
Family LossOperators();
Family MachineLearningOperators();
Family NormalizationOperators();
Family PoolingOperators();
Family QuantizationOperators();
Family QuantizedProductOperators();
Family RandomOperators();
Family RecurrentOperators();
Family ReductionOperators();
Family ResizeOperators();
Family RetiredOperators();
Family SamplingOperators();
Family SelectionOperators();
Family ShapeOperators();
Family SignalOperators();
Family SlicingOperators();
Family SupportVectorOperators();
Family TransformerOperators();
Family TreeOperators();

}  // namespace tensorrt::onnx
