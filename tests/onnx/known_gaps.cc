#include "onnx/known_gaps.h"

namespace tensorrt::test {
namespace {

constexpr KnownGap kGaps[] = {
    // Strings.
    {"test_@(cast|castlike)_*STRING*", "the element type string is not supported", false},
    {"test_equal_string*", "the element type string is not supported", false},
    {"test_@(string_|strnorm|regex_)*", "unsupported operators", false},
    {"test_ai_onnx_ml_label_encoder_*", "the element type string is not supported", false},

    // Element types that an NDArray does not have.
    {"test_@(cast|castlike)_*FLOAT[48]E*", "the element type float", false},
    {"test_?(de)quantizelinear_@(e4m3fn|e5m2|float4e2m1)*", "the element type float", false},
    {"test_@(cast|castlike)_*INT[24]*", "-bit integers are not supported", false},
    {"test_?(de)quantizelinear_?(u)int[24]", "-bit integers are not supported", false},

    // Sequences and optionals work inside a model, but an executor takes and gives only tensors.
    {"test_@(identity_opt|identity_sequence|if_opt|if_seq|loop13_seq|loop16_seq_none)",
     "must be tensors", false},
    {"test_optional_get_element*sequence", "must be tensors", false},
    {"test_@(sequence_insert|sequence_map|split_to_sequence)_*", "must be tensors", false},

    {"test_if_opt", "must not depend on the run", false},
    {"test_optional_@(get_element_optional_tensor|has_element_?(empty_)optional_input)",
     "cannot read", false},
    {"test_optional_has_element?(_tensor_input|_empty)", "cannot read", false},
    {"test_optional_get_element", "cannot read", false},

    // A subgraph's own data chooses the rank of its outputs.
    {"test_affine_grid_3d_align_corners_expanded", "a rank depends on the run", true},

    // The exact answer is 0, and the expected one is rounding noise just above the tolerance.
    {"test_dft_inverse?(_opset19)", "is 0 instead of 1.907", true},

    // These expect the size before rounding. ONNX 1.24 corrects them to the answers given here.
    {"test_resize_downsample_scales_linear_align_corners", "is 4 instead of 3.14", true},
    {"test_resize_downsample_scales_cubic_align_corners", "is 2.5 instead of 2.39", true},

    // These count the indices in a smaller output. ONNX 1.24 corrects that too.
    {"test_maxunpool_export_with_output_shape", "is 5 instead of 0", true},

    // ONNX 1.24's generator counts the taps that ceil_mode adds. ONNX 1.22 and ONNX Runtime do not.
    {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True", "wrong answer",
     true},

    // ONNX 1.24 expects more digits than these formulas keep in their precision.
    {"test_@(geglu_tanh?(_expanded)|sce_small_loss_float32_sum*)", "1 elements of", true},
    {"test_logsoftmax_small_log_probability_float16_*_expanded*", "is 0 instead of -9.07", true},
    {"test_attention_4d_causal_fp16_expanded", "2 elements of", true},

    // New in opset 29.
    {"test_@(dequantizepacked|groupedmatmul|logcumsumexp|pack|unpack)*", "unsupported operators",
     true},
    {"test_linear_attention_*", "'v_num_heads' is unknown", true},
    {"test_scatter*_mean_integer", "a mean of integers is not supported", true},

    // Of schema_cases.py. Here ONNX Runtime departs from the specification or from ONNX's answers.
    {"test_attention_*_@(causal|padded_kv)_opset*_U_?(u)int*", "wrong answer", true},
    {"test_attention_4d_with_past_and_present_qk_matmul_bias_?d_mask_causal_opset*", "wrong answer",
     true},
    {"test_onehot_negative_indices_opset9*", "wrong answer", true},
    {"test_resize_*@(linear|cubic|tf_crop)*_T1_?(u)int*", "wrong answer", true},

    // Likewise. The specification leaves open what a real outside an integer type's range becomes.
    {"test_@(castlike|reduce_log_sum|shrink)_*_T?(2)_?(u)int*", "wrong answer", true},

    // Likewise. Pooling has no float64.
    {"test_maxpool_*_T_float64", "it does not support float64", true},

    // In ONNX 1.12 the data of these says uint16 where the model says bfloat16.
    {"test_@(cast|castlike)_*BFLOAT16*", "uint16", true},

    // Training.
    {"test_@(adagrad|adam|momentum|nesterov_momentum|gradient_of)*", "unsupported operators",
     false},

    // These expect the very numbers that NumPy draws.
    {"test_bernoulli*", "wrong answer", false},
    {"test_training_dropout?(_default)?(_mask)", "wrong answer", false},

    // Operators that are not tensor arithmetic.
    {"test_image_decoder_*", "unsupported operators: 'ImageDecoder'", true},
};

}  // namespace

std::span<const KnownGap> KnownGaps() { return kGaps; }

const std::map<std::string, int>& PassCounts() {
  static const std::map<std::string, int> counts = {
      {"debian/node", 870},
      {"debian/pytorch-converted", 82},
      {"debian/pytorch-operator", 35},
      {"debian/simple", 15},
      {"1.22/node", 1514},
      {"1.22/pytorch-converted", 82},
      {"1.22/pytorch-operator", 35},
      {"1.22/simple", 15},
      {"newest/node", 1912},
      {"peer/onnxruntime", 650},
      {"schema/onnxruntime", 19754},
  };
  return counts;
}

}  // namespace tensorrt::test
