#include <fmt/core.h>
#include <tensorrt/tensorrt.h>

#include <cmath>
#include <deque>
#include <map>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/text.h"

namespace tensorrt::cli {
namespace {

// In the L2 norm. Infinite if the shapes, the NaNs or the infinities differ.
double RelativeError(const NDArray& actual, const NDArray& expected) {
  if (actual.Shape() != expected.Shape()) return INFINITY;
  const NDArray a = ConvertTensor(actual, {kDLFloat, 64, 1});
  const NDArray b = ConvertTensor(expected, {kDLFloat, 64, 1});
  const auto* x = static_cast<const double*>(a.GetNativePtr());
  const auto* y = static_cast<const double*>(b.GetNativePtr());
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < a.ByteSize() / sizeof(double); ++i) {
    if (std::isfinite(x[i]) && std::isfinite(y[i])) {
      difference += (x[i] - y[i]) * (x[i] - y[i]);
      size += y[i] * y[i];
    } else if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i]))) {
      return INFINITY;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

void RunObserved(const Model& model, const ExecutorOptions& options,
                 const std::vector<NDArray>& inputs, const Executor::Observer& observer) {
  Executor executor(model, options);
  SetInputs(executor, inputs);
  executor.RunObserved(observer);
}

struct Difference {
  std::string node;
  std::string tensor;
  double error = 0;
};

}  // namespace

void Compare(const Arguments& arguments) {
  const Model model = Model::Load(arguments.model, arguments.load);
  std::vector<NDArray> inputs = ReadInputs(model.Inputs(), arguments.inputs).arrays;
  ExecutorOptions options = arguments.executor;
  options.random_seed = std::max<uint64_t>(options.random_seed, 1);
  const bool half = arguments.executor.precision == Precision::kFloat16;
  const double tolerance = arguments.tolerance.value_or(half ? 1e-2 : 1e-4);

  // A loop computes the same tensor many times, and in the same order on both sides.
  std::map<std::pair<std::string, std::string>, std::deque<NDArray>> on_cpu;
  RunWithMadeUpInputs(model.Inputs(), inputs, [&] {
    on_cpu.clear();
    RunObserved(
        model, {.threads = options.threads, .random_seed = options.random_seed}, inputs,
        [&on_cpu](const std::string& node, const std::string& tensor, const NDArray& value) {
          on_cpu[{node, tensor}].push_back(value);
        });
  });

  Difference worst;  // Stays the first that passes the tolerance.
  int compared = 0;
  RunObserved(model, options, inputs,
              [&](const std::string& node, const std::string& tensor, const NDArray& value) {
                std::deque<NDArray>& expected = on_cpu[{node, tensor}];
                if (expected.empty() || worst.error > tolerance) return;
                const double error = RelativeError(value, expected.front());
                expected.pop_front();
                ++compared;
                if (error >= worst.error) worst = {node, tensor, error};
              });

  const bool departs = worst.error > tolerance;
  const std::string device = DeviceText(arguments.executor.device);
  if (arguments.json) {
    fmt::print("{}", JsonText({{"device", device},
                               {"departs", departs},
                               {"node", worst.node},
                               {"tensor", worst.tensor},
                               {"error", worst.error},
                               {"tolerance", tolerance},
                               {"tensors_compared", compared}}));
  } else if (!departs) {
    fmt::print(
        "{} agrees with the CPU on all {} tensors. The largest relative error is {:.2g}, at "
        "node '{}'.\n",
        device, compared, worst.error, Printable(worst.node));
  }
  if (!departs) return;
  throw std::runtime_error(Printable(fmt::format(
      "{} first departs from the CPU at node '{}': tensor '{}' has a relative error of {:.2g}, "
      "above {:g}",
      device, worst.node, worst.tensor, worst.error, tolerance)));
}

}  // namespace tensorrt::cli
