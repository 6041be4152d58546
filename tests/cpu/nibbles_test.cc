// A product uses only the best integer kernel, so each that the processor can run is tried here.

#include "cpu/tiles/nibbles.h"

#include <gtest/gtest.h>

#include "support/arrays.h"

namespace tensorrt::test {
namespace {

void Check(const cpu::NibbleKernel& kernel) {
  constexpr int64_t kRows = 7, kDepth = 64, kBlock = 32;
  const int64_t band = kernel.band_columns;
  Random random;
  std::vector<uint32_t> words(kDepth / 8 * band);
  for (uint32_t& word : words) word = random.Integer(0, UINT32_MAX);
  words[0] = UINT32_MAX;
  const std::vector<float> scales(kDepth / kBlock * band, 0.5f);
  const cpu::NibbleBlocks blocks{kBlock, kDepth / kBlock, 1, false,
                                 std::as_bytes(std::span(scales)).data()};

  const int64_t stride = blocks.count * blocks.DataBytes();
  std::vector<float> data(kRows * kDepth), out(kRows * band);
  std::vector<std::byte> rounded(kRows * stride);
  for (size_t i = 0; i < data.size(); ++i)
    data[i] = i % kBlock < 8 ? 127 : static_cast<float>(random.Integer(-127, 127));
  for (int64_t row = 0; row < kRows; ++row)
    kernel.round(&data[row * kDepth], kDepth, blocks, &rounded[row * stride]);
  kernel.multiply(blocks, {.data = {kRows, rounded.data(), stride},
                           .columns = band,
                           .weights = std::as_bytes(std::span(words)).data(),
                           .out = out.data(),
                           .out_stride = band});

  for (int64_t i = 0; i < kRows * band; ++i) {
    double sum = 0;
    for (int64_t k = 0; k < kDepth; ++k) {
      sum += data[i / band * kDepth + k] *
             ((words[k / 8 * band + i % band] >> (k % 8 * 4) & 15) - 8.0);
    }
    ASSERT_NEAR(out[i], sum / 2, 0.01) << "at " << i;
  }
}

TEST(Nibbles, EveryKernelGivesTheWholeNumberSums) {
  std::string tried;
  for (const cpu::Target target : cpu::SupportedTargets()) {
    for (const cpu::NibbleKernel* kernel : cpu::NibbleKernelsFor(target)) {
      tried += std::string(NameOf(target)).append(" ").append(kernel->name).append(", ");
      SCOPED_TRACE(tried);
      Check(*kernel);
    }
  }
  if (tried.empty()) GTEST_SKIP() << "this processor has no integer kernel";
  RecordProperty("kernels", tried);
}

}  // namespace
}  // namespace tensorrt::test
