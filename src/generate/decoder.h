#pragma once

#include <tensorrt/executor.h>

#include <span>

#include "generate/config.h"

namespace tensorrt::generate {

/// A language model as a function from more tokens to the logits of the next one.
class Decoder {
 public:
  /// Throws if the model is no decoder.
  Decoder(Model model, const Config& config, ExecutorOptions options, int64_t context);

  /// 0 if only a run can tell.
  int64_t Vocabulary() const { return vocabulary_; }

  /// How many tokens it has read.
  int64_t Length() const { return length_; }

  /// Forgets all but the first `length` tokens, or else all if its state cannot be cut.
  void Rewind(int64_t length);

  void Read(std::span<const int64_t> tokens);
  void FetchLogits(std::vector<float>& logits) const;
  void Cancel() { executor_.Cancel(); }

 private:
  /// An input that holds integers. Its array has room for the whole context.
  struct Feed {
    enum Role { kTokens, kMask, kPositions, kHasPast };
    Role role;
    DLDataType dtype;
    size_t rank;
    std::vector<std::byte> bytes{};
    NDArray ones{};
  };

  Executor Prepare(Model model, const Config& config, ExecutorOptions options, int64_t context);

  bool can_be_cut_ = true;
  Executor executor_;
  std::vector<Feed> feeds_;  ///< By input.
  std::string logits_;
  int64_t vocabulary_ = 0;
  int64_t length_ = 0;
};

}  // namespace tensorrt::generate
