// An output of a convolution depends on its own receptive field alone, whatever the algorithm.

#include <cmath>
#include <functional>
#include <limits>

#include "executor/fixture.h"
#include "support/fake_opencl.h"

namespace tensorrt::test {
namespace {

constexpr int64_t kChannels = 64;
constexpr int64_t kSide = 24;
constexpr int64_t kPixels = kSide * kSide;
constexpr double kBias = 0.25;

using Values = std::vector<double>;

Values Noise(int64_t count, uint64_t seed) { return ToReals(Random(seed).Array({count})); }

Values Changed(Values values, const std::function<double(int64_t index, double value)>& change) {
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = static_cast<float>(change(i, values[i]));
  return values;
}

Values Image(const std::function<double(int64_t pixel, double value)>& change) {
  return Changed(Noise(kChannels * kPixels, 1),
                 [&](int64_t i, double value) { return change(i % kPixels, value); });
}

Values Filters() { return Noise(kChannels * kChannels * 9, 2); }

struct Sum {
  double value = kBias;
  double magnitude = 0;  ///< Of its terms.
};

Sum SumAt(const Values& image, const Values& filters, int64_t output) {
  Sum sum;
  for (int64_t tap = 0; tap < kChannels * 9; ++tap) {
    const int64_t row = output % kPixels / kSide + tap % 9 / 3 - 1;
    const int64_t column = output % kSide + tap % 3 - 1;
    if (std::min(row, column) < 0 || std::max(row, column) >= kSide) continue;
    const double term = image[tap / 9 * kPixels + row * kSide + column] *
                        filters[output / kPixels * kChannels * 9 + tap];
    sum.value += term;
    sum.magnitude += std::abs(term);
  }
  return sum;
}

class ReceptiveField : public TargetTest {
 protected:
  void SetUp() override {
    TargetTest::SetUp();
    options_ = GetParam().options;
#ifdef TENSORRT_USE_OPENCL
    if (IsSkipped() || GetParam().IsCpu()) return;
    // Winograd's algorithm is for work that fills a GPU.
    options_.device = fake_.emplace(FakeDevice{.compute_units = 1, .gpu = "NVIDIA"}).Device();
#endif
  }

  Executor Prepare(const Values& filters) const {
    return Executor(Load(WithInput({1, kChannels, kSide, kSide})
                             .Initializer("w", Reals({kChannels, kChannels, 3, 3}, filters))
                             .Initializer("b", Reals({kChannels}, Values(kChannels, kBias)))
                             .Node("Conv", {"x", "w", "b"}, {"y"}, {{"pads", Extents{1, 1, 1, 1}}})
                             .Output("y")),
                    options_);
  }

  /// By Winograd's algorithm, or on a real Hopper by splitting them for its tensor cores.
  static bool TransformsOperands(const Executor& executor) {
    return std::ranges::any_of(executor.Placement(), [](const NodePlacement& node) {
      return node.kernel.starts_with("winograd") || node.kernel.starts_with("wgmma");
    });
  }

  /// `rounding` is relative to the magnitudes of each output's own terms.
  static void Check(Executor& executor, const Values& image, const Values& filters,
                    double rounding) {
    executor.SetInput(0, Reals({1, kChannels, kSide, kSide}, image));
    executor.Run();
    const Values results = ToReals(executor.GetOutput(0).CopyTo(DLDevice{kDLCPU, 0}));
    for (int64_t i = 0; i < std::ssize(results);
         i += i % kPixels == kPixels - 1 ? 8 * kPixels + 1 : 1) {
      const Sum sum = SumAt(image, filters, i);
      if (!std::isfinite(sum.value)) {
        ASSERT_THAT(results[i], ::testing::NanSensitiveDoubleEq(sum.value)) << "output " << i;
      } else {
        const double bias_rounding = sum.magnitude > 0 && rounding > 0 ? kBias * 0x1p-21 : 0;
        ASSERT_NEAR(results[i], sum.value, rounding * sum.magnitude + bias_rounding)
            << "output " << i;
      }
    }
  }

 private:
#ifdef TENSORRT_USE_OPENCL
  std::optional<FakeOpenCL> fake_;
#endif
  ExecutorOptions options_;
};
// fp16 holds neither these values nor Winograd's.
INSTANTIATE_TEST_SUITE_P(, ReceptiveField,
                         ::testing::ValuesIn(AllTargets().begin(),
                                             std::ranges::find_if(AllTargets(), &Target::IsHalf)),
                         ::testing::PrintToStringParamName());

TEST_P(ReceptiveField, OddPixelsSpoilNoNeighbours) {
  using Limits = std::numeric_limits<float>;
  const Values filters = Filters();
  Executor executor = Prepare(filters);
  ASSERT_TRUE(TransformsOperands(executor));
  constexpr double kRounding = 1e-4;
  Check(executor, Image([](int64_t, double value) { return value; }), filters, kRounding);
  for (const double odd : {Limits::quiet_NaN(), Limits::infinity(), -3.4e38f, 1e8f, 1e3f}) {
    SCOPED_TRACE(odd);
    Values image = Noise(kChannels * kPixels, 1);
    image[6 * kSide + 6] = image[kChannels * kPixels - 1] = odd;
    Check(executor, image, filters, kRounding);
  }
  const auto sparse = [](int64_t pixel, double value) { return pixel % 37 == 0 ? value : 0; };
  Check(executor, Image(sparse), filters, kRounding);
  const auto fading = [](int64_t pixel, double value) {
    return std::ldexp(value, 60 - 3 * static_cast<int>(pixel % kSide));
  };
  Check(executor, Image(fading), filters, kRounding);
}

TEST_P(ReceptiveField, CountingFiltersCountExactly) {
  const Values mask = Image([](int64_t, double value) { return value > 0.5; });
  for (const Values& filters :
       {Values(Filters().size(), 1),
        Changed(Filters(), [](int64_t, double value) { return std::round(4 * value); })}) {
    Executor executor = Prepare(filters);
    Check(executor, mask, filters, 0);
  }
}

TEST_P(ReceptiveField, SumsOfOneSignKeepTheirPrecision) {
  const Values filters = Changed(Filters(), [](int64_t, double value) { return value * value; });
  Executor executor = Prepare(filters);
  Check(executor, Image([](int64_t, double value) { return std::pow(value, 20); }), filters, 4e-6);
}

TEST_P(ReceptiveField, NewWeightsChooseTheirAlgorithmAnew) {
  Executor executor = Prepare(Filters());
  const Values ones(Filters().size(), 1);
  executor.LoadParams({{"w", Reals({kChannels, kChannels, 3, 3}, ones)}});
  Check(executor, Values(kChannels * kPixels, 1), ones, 0);
}

}  // namespace
}  // namespace tensorrt::test
