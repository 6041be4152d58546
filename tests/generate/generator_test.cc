#include <gmock/gmock.h>
#include <tensorrt/c_api.h>

#include "executor/fixture.h"
#include "support/errors.h"
#include "support/scratch_folder.h"
#include "support/toy_decoder.h"

namespace tensorrt::test {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Tokens = std::vector<int64_t>;

Tokens Continue(Generator& generator, const Tokens& prompt, const Sampling& sampling) {
  generator.Start(prompt, sampling);
  Tokens tokens;
  while (const auto token = generator.Next()) tokens.push_back(*token);
  return tokens;
}

// How often each token follows the prompt {0}, whose logits are 3, 2, 1 and so on.
std::vector<double> Frequencies(Sampling sampling) {
  constexpr int kDraws = 4000;
  Generator generator(Load(ToyDecoder()));
  std::vector<double> shares(7);
  sampling.max_new_tokens = 1;
  for (; sampling.seed < kDraws; ++sampling.seed)
    shares[Continue(generator, {0}, sampling).at(0)] += 1.0 / kDraws;
  return shares;
}

auto AreNear(std::vector<double> shares) {
  shares.resize(7);
  return Pointwise(DoubleNear(0.025), shares);
}

TEST(Generator, GivesOneTextWhateverTheChunkAndTheLastPrompt) {
  for (const int64_t chunk : {1, 2, 512}) {
    Generator generator(Load(ToyDecoder()), {.chunk = chunk});
    const Sampling three{.max_new_tokens = 3};
    EXPECT_THAT(Continue(generator, {1, 2}, three), ElementsAre(3, 6, 5));
    EXPECT_THAT(Continue(generator, {1, 2}, three), ElementsAre(3, 6, 5));
    EXPECT_THAT(Continue(generator, {1, 2, 3, 6, 5, 1}, three), ElementsAre(4, 1, 2));
    EXPECT_THAT(Continue(generator, {1, 2, 4, 1, 1}, three), ElementsAre(2, 4, 1));
    EXPECT_THAT(Continue(generator, {5}, three), ElementsAre(5, 3, 6));
    EXPECT_THAT(generator.Logits(), ElementsAre(2, 1, 0, -1, -2, -3, 3));
    EXPECT_THAT(Continue(generator, {1, 2}, {.stop_tokens = {0, 5}}), ElementsAre(3, 6));
    EXPECT_THAT(Continue(generator, {1}, {.max_new_tokens = 0}), ElementsAre());
  }
}

TEST(Generator, DrawsByTheProbabilities) {
  EXPECT_THAT(Frequencies({.temperature = 1}), AreNear({.633, .233, .086, .032, .012, .004}));
  EXPECT_THAT(Frequencies({.temperature = .5}), AreNear({.865, .117, .016}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_k = 2}), AreNear({.731, .269}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_p = .9}), AreNear({.665, .245, .090}));
  EXPECT_THAT(Frequencies({.temperature = 1, .top_k = 2, .top_p = .7}), AreNear({1}));
  EXPECT_THAT(Frequencies({.repetition_penalty = 2}), AreNear({0, 1}));
}

TEST(Generator, ASeedRepeatsItsText) {
  Generator generator(Load(ToyDecoder()));
  const auto text = [&](uint64_t seed) {
    return Continue(generator, {1}, {.temperature = 2, .seed = seed, .max_new_tokens = 30});
  };
  EXPECT_EQ(text(1), text(1));
  EXPECT_NE(text(1), text(2));
}

TEST(Generator, SaysWhatIsWrongAndStaysUsable) {
  Generator generator(Load(ToyDecoder()), {.context = 4});
  EXPECT_ERROR(generator.Next(), kInvalidArgument, "no text");
  EXPECT_ERROR(generator.Start({}, {}), kInvalidArgument, "at least one token");
  EXPECT_ERROR(generator.Start({7}, {}), kInvalidArgument, "token 7 is out of range");
  EXPECT_ERROR(generator.Start({-1}, {}), kInvalidArgument, "token -1 is out of range");
  EXPECT_ERROR(generator.Start({1}, {.temperature = NAN}), kInvalidArgument, "temperature");
  EXPECT_ERROR(generator.Start({1}, {.top_p = 0}), kInvalidArgument, "top_p");
  EXPECT_ERROR(generator.Start({1, 1, 1, 1, 1}, {}), kLimitExceeded, "the context is full");
  EXPECT_ERROR(Continue(generator, {1, 2}, {}), kLimitExceeded, "it holds 4 tokens");
  generator.Start({1}, {});
  generator.Cancel();
  EXPECT_ERROR(generator.Next(), kCancelled, "cancelled");
  EXPECT_THAT(Continue(generator, {1, 2}, {.max_new_tokens = 2}), ElementsAre(3, 6));

  EXPECT_ERROR(Generator{Load(AddOne())}, kUnsupported, "no input 'input_ids'");
  EXPECT_ERROR(Generator{Load(ToyDecoder("input_ids", "memory"))}, kUnsupported,
               "nothing feeds its input 'memory'");
}

TEST(Generator, ReadsTheFilesBesideTheModel) {
  const ScratchFolder folder;
  EXPECT_ERROR(Generator{folder.Path()}, kNotFound, "neither model.onnx");
  folder.Write("toy.onnx", ToyDecoder("ids", "k_in_0_", "k_out_0").Model());
  folder.Write("generation_config.json", R"({"eos_token_id": 0})");
  folder.Write("genai_config.json",
               "\xef\xbb\xbf"
               R"({
    "model": {"context_length": 9, "eos_token_id": [5], "decoder": {"filename": "toy.onnx",
      "inputs": {"input_ids": "ids", "past_key_names": "k_in_%d_"},
      "outputs": {"present_key_names": "k_out_%d"}}},
    "search": {"do_sample": true, "top_k": 1, "top_p": null}})");
  for (const std::string& path : {folder.Path(), folder.PathOf("toy.onnx")}) {
    Generator generator(path);
    EXPECT_EQ(generator.Context(), 9);
    EXPECT_EQ(generator.DefaultSampling().temperature, 1);
    EXPECT_THAT(generator.DefaultSampling().stop_tokens, ElementsAre(0, 5));
    EXPECT_THAT(Continue(generator, {1, 2}, generator.DefaultSampling()), ElementsAre(3, 6));
  }
  folder.Write("genai_config.json", R"({"model": {"context_length": "9"}})");
  EXPECT_ERROR(Generator{folder.Path()}, kInvalidModel, "model context_length must be a number");
  folder.Write("genai_config.json", "{");
  EXPECT_ERROR(Generator{folder.Path()}, kInvalidModel, "genai_config.json' is not JSON");
}

TEST(LastPosition, IsAllThatTheHeadComputes) {
  const OnnxGraph graph = WithInput({1, "tokens", 2})
                              .Initializer("head", Reals({2, 3}, {1, 0, 1, 0, 1, 1}))
                              .Initializer("axis", Integers({}, {1}))
                              .Node("CumSum", {"x", "axis"}, {"sums"})
                              .Node("MatMul", {"sums", "head"}, {"logits"})
                              .Output("logits");
  Executor executor(Load(graph), {.last_position_outputs = {"logits"}});
  executor.SetInput(0, Ramp({1, 3, 2}));
  executor.Run();
  EXPECT_THAT(ToReals(executor.GetOutput(0)), ElementsAre(6, 9, 15));
  EXPECT_THAT(executor.Placement().back().inputs[0].shape, ElementsAre(1, 1, 2));
  EXPECT_ERROR(Executor(Load(graph), {.last_position_outputs = {"sums"}}), kInvalidArgument,
               "'sums'");
}

TEST(Generator, WorksFromC) {
  const ScratchFolder folder;
  const std::string path = folder.Write("model.onnx", ToyDecoder().Model());
  tensorrt_generator* generator = nullptr;
  ASSERT_EQ(tensorrt_generator_create(path.c_str(), nullptr, nullptr, 0, &generator), TENSORRT_OK);
  tensorrt_sampling sampling;
  EXPECT_EQ(tensorrt_generator_default_sampling(generator, &sampling), TENSORRT_OK);
  const int64_t prompt[] = {1, 2}, stop = 5;
  sampling.stop_tokens = &stop;
  sampling.stop_token_count = 1;
  EXPECT_EQ(tensorrt_generator_start(generator, prompt, 2, &sampling), TENSORRT_OK);
  int64_t token = 0;
  for (const int64_t expected : {3, 6, -1}) {
    EXPECT_EQ(tensorrt_generator_next(generator, &token), TENSORRT_OK);
    EXPECT_EQ(token, expected);
  }
  EXPECT_EQ(tensorrt_generator_cancel(generator), TENSORRT_OK);
  EXPECT_EQ(tensorrt_generator_next(generator, &token), TENSORRT_CANCELLED);
  EXPECT_EQ(tensorrt_generator_start(generator, nullptr, 2, nullptr), TENSORRT_INVALID_ARGUMENT);
  tensorrt_generator_release(generator);
}

}  // namespace
}  // namespace tensorrt::test
