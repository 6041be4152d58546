#pragma once

#include <tensorrt/export.h>
#include <tensorrt/model.h>
#include <tensorrt/options.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tensorrt {

/// How the next token is chosen. Fields are only ever appended.
struct Sampling {
  double temperature = 0;  ///< 0 takes the likeliest token.
  int64_t top_k = 0;       ///< Only so many of the likeliest; 0 for all.
  double top_p = 1;        ///< Only the likeliest that together have this probability.

  /// Divides the positive logits of the tokens so far, and multiplies their negative ones.
  double repetition_penalty = 1;

  uint64_t seed = 0;
  int64_t max_new_tokens = INT64_MAX;
  std::vector<int64_t> stop_tokens{};  ///< Each ends the text, and is not part of it.
};

/// Fields are only ever appended.
struct GeneratorOptions {
  LoadOptions load{};
  ExecutorOptions executor{};

  /// The most tokens of a prompt and its continuation. 0 takes the model's own, up to 4096.
  int64_t context = 0;

  /// A prompt runs so many tokens at a time, which bounds its memory.
  int64_t chunk = 512;

  /// For a `Model` that is loaded already: the text of its genai_config.json and of its
  /// generation_config.json, where it has them.
  std::string genai_config{};
  std::string generation_config{};
};

/// Continues sequences of token ids with a decoder from ONNX Runtime GenAI's builder or Optimum. It
/// serves one thread at a time, and stays usable after a call has thrown.
class TENSORRT_API Generator {
 public:
  /// A model file or its folder. It reads genai_config.json and generation_config.json beside it.
  explicit Generator(const std::string& path, const GeneratorOptions& options = {});
  explicit Generator(Model model, const GeneratorOptions& options = {});

  Generator(Generator&&) noexcept;
  Generator& operator=(Generator&&) noexcept;
  ~Generator();

  /// What those files ask for. Without them, greedy and with no stop token.
  const Sampling& DefaultSampling() const;
  int64_t Context() const;

  /// Begins a text. What the prompt shares with the start of the last text is not computed again.
  void Start(const std::vector<int64_t>& prompt, const Sampling& sampling);

  /// The next token, or none once the text has ended. Throws `kLimitExceeded` if the context is
  /// full.
  std::optional<int64_t> Next();

  /// The model's scores for the token that `Next` last chose, before any penalty.
  const std::vector<float>& Logits() const;

  /// Makes `Next` throw `kCancelled` until the next `Start`. Callable from any thread.
  void Cancel();

  /// Forgets the last text, so that the next prompt is computed whole.
  void Reset();

 private:
  class Impl;
  Impl& Get() const;

  std::unique_ptr<Impl> impl_;
};

}  // namespace tensorrt
