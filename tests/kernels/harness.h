#pragma once

#include <gtest/gtest.h>

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "support/arrays.h"
#include "support/compare.h"
#include "support/targets.h"

// The conformance suite. A file lists cases, and each case runs on every target: on the CPU for
// each instruction set, and with plain inputs as well as in the formats that other kernels produce.
//
//   Cases SoftmaxCases() {
//     Random random;
//     return {{"rows", op::Softmax{.axis = 1}, {random.Array({3, 17})}}};
//   }
//   TENSORRT_KERNEL_CASES(Softmax, SoftmaxCases());
//
// Choose among them with, say, --gtest_filter='Softmax/*/cl_texture_rows'.
//
// Building every OpenCL program takes minutes. Without TENSORRT_FULL_TESTS=1, an OpenCL case runs
// in its usual formats and likeliest variant only.

namespace tensorrt::test {

/// A dimension that `Prepare` sees as a symbol, and that is `value` in the run.
Dim Symbolic(int32_t value);

struct Input {
  Input() = default;  ///< Left out.
  Input(NDArray array) : data(std::move(array)) {}

  NDArray data;
  bool is_constant = false;
  std::vector<int> symbolic_axes;
};

Input Constant(NDArray data);
Input Dynamic(NDArray data, std::vector<int> symbolic_axes);

/// Each distinct OpenCL program takes up to a second to build, so variations that matter only to
/// one target can stay there.
enum class Reach {
  kEveryTarget,  ///< Without a float32 operand, the same as `kBuffers`.
  kBuffers,      ///< The CPU, and OpenCL buffers: in float32, and for products in half too.
  kCpu,
  kOpenCL,
};

struct KernelCase {
  std::string name;
  Op op;
  std::vector<Input> inputs;
  Reach reach = Reach::kEveryTarget;

  /// In float32. By default it follows from the primitive; half storage adds `kHalfSum`.
  std::optional<Tolerance> tolerance{};

  /// The run must throw, and leave the queue usable.
  bool fails = false;

  /// Runs next, with this case's output, padding and all, in place of its first input.
  std::shared_ptr<const KernelCase> then{};

  /// For an OpenCL product: runs each variant that tuning could choose, not just the likeliest.
  bool every_variant = false;

  /// Runs on an OpenCL device that passes for a GPU of this vendor.
  std::string fake_gpu{};

  /// If given, how the launch's name starts: keeps a case on the algorithm that it was made for.
  std::string algorithm{};
};

using Cases = std::vector<KernelCase>;

struct TargetCase {
  const Target* target;
  std::shared_ptr<const KernelCase> kernel_case;
  std::string name;
};

std::vector<TargetCase> OnTargets(const Cases& cases);
void PrintTo(const TargetCase& target_case, std::ostream* out);

/// Runs one case on a backend of the caller's own, which was created with `target.options`.
void CheckCase(const KernelCase& kernel_case, const Backend& backend, const Target& target);

/// For kernels that are no backend's: the cases of every file, and what the harness makes of one.
const std::vector<std::shared_ptr<const KernelCase>>& AllCases();
Call StaticCallOf(const KernelCase& kernel_case);
Tolerance ToleranceFor(const KernelCase& kernel_case, const Call& call, DType result);

class Conformance : public ::testing::TestWithParam<TargetCase> {};

#define TENSORRT_KERNEL_CASES(Group, cases)                                           \
  INSTANTIATE_TEST_SUITE_P(Group, Conformance, ::testing::ValuesIn(OnTargets(cases)), \
                           ::testing::PrintToStringParamName())

}  // namespace tensorrt::test
