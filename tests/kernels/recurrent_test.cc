#include <cmath>
#include "kernels/harness.h"
#include "support/arrays.h"

namespace tensorrt::test {
namespace {

using op::Cell;

struct Layer {
  Cell cell;
  int64_t steps, batch, directions, width;
  bool has_options = true;  ///< First states, ragged lengths and a bias.
  bool backwards = false;
};

KernelCase CaseOf(const std::string& name, const Layer& layer, Reach reach = Reach::kBuffers) {
  Random random;
  const auto [cell, steps, batch, directions, width, has_options, backwards] = layer;
  const op::Recurrent recurrent{cell, backwards};
  const int64_t columns = recurrent.Gates() * width;
  const double bound = 1.5 / std::sqrt(width);
  std::vector<Input> inputs{random.Reals({steps, batch, directions, columns}, -2, 2),
                            Constant(random.Reals({directions, columns, width}, -bound, bound))};
  if (has_options) {
    std::vector<int64_t> lengths(batch);
    for (int64_t i = 0; i < batch; ++i) lengths[i] = (steps + 2 * i) % (steps + 1);
    inputs.push_back(cell == Cell::kGru ? random.Array({directions, width}) : Input{});
    inputs.emplace_back(Integers({batch}, lengths, DType::kInt32));
    for (int i = 0; i < (cell == Cell::kLstm ? 2 : 1); ++i)
      inputs.emplace_back(random.Array({directions, batch, width}));
  }
  return {name, recurrent, inputs, reach};
}

Cases RecurrentCases() {
  Cases cases;
  constexpr std::pair<const char*, Cell> kCells[] = {{"tanh", Cell::kTanh},
                                                     {"relu", Cell::kRelu},
                                                     {"gru", Cell::kGru},
                                                     {"gru_reset_first", Cell::kGruResetFirst},
                                                     {"lstm", Cell::kLstm}};
  for (const auto& [text, cell] : kCells) {
    const std::string name = text;
    cases.push_back(CaseOf(name, {cell, 5, 7, 2, 19}));
    cases.push_back(CaseOf(name + "_bare", {cell, 4, 1, 1, 32, false, true}, Reach::kCpu));
    cases.push_back(CaseOf(name + "_one_unit", {cell, 3, 2, 1, 1}, Reach::kCpu));
    // Too wide for one work-group, and for one core's cache.
    cases.push_back(CaseOf(name + "_wide", {cell, 3, 5, 1, 371},
                           cell >= Cell::kGruResetFirst ? Reach::kBuffers : Reach::kCpu));
  }
  cases.push_back(CaseOf("no_steps", {Cell::kLstm, 0, 7, 2, 19}));
  cases.push_back(CaseOf("varying_weights", {Cell::kLstm, 5, 7, 2, 19}));
  cases.back().inputs[op::kRecurrence].is_constant = false;
  cases.push_back(CaseOf("dynamic_steps", {Cell::kGru, 5, 7, 2, 19}));
  cases.back().inputs[op::kGates].symbolic_axes = {0};

  const auto add_variants = [&](const char* name, const Layer& layer, const char* gpu) {
    KernelCase& added = cases.emplace_back(CaseOf(name, layer, Reach::kOpenCL));
    added.every_variant = true;
    added.fake_gpu = gpu;
  };
  add_variants("variants", {Cell::kLstm, 9, 6, 2, 132}, "");
  add_variants("variants_of_two_rounds", {Cell::kGruResetFirst, 9, 3, 2, 250}, "");
  add_variants("variants_on_a_desktop", {Cell::kGruResetFirst, 3, 5, 2, 21}, "AMD");
  add_variants("variants_on_a_phone", {Cell::kLstm, 3, 2, 1, 12}, "Adreno");
  return cases;
}
TENSORRT_KERNEL_CASES(Recurrent, RecurrentCases());

}  // namespace
}  // namespace tensorrt::test
