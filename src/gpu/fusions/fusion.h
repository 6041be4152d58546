#pragma once

#include <memory>
#include <optional>
#include <span>

#include "gpu/context.h"

namespace tensorrt::gpu {

/// Some nodes of a convolutional network that run as one. Its first input is an image.
class Fusion : public op::BackendPrimitive {
 public:
  /// Whether its first input is the data of a convolution.
  virtual bool Convolves() const { return false; }

  /// As `Backend`'s methods.
  virtual FormatChoice ChooseFormats(const Context& context, const Call& call,
                                     Readers readers) const = 0;
  virtual std::unique_ptr<Kernel> Prepare(const Context& context, const Call& call,
                                          WeightPacker& packer) const = 0;
};

/// The calls that are offered, taken from the front as they match.
class Chain {
 public:
  explicit Chain(std::span<const Call> group) : rest_(group) {}

  /// The next call, if it is a T that reads the result of the one before.
  template <typename T>
  const Call* Take() {
    return TakeIf(!rest_.empty() && rest_[0].op.Is<T>());
  }

  std::span<const Call> Rest() const { return rest_; }

  /// Of the last call that was taken.
  const Operand& Result() const { return last_->outputs[0]; }

 private:
  const Call* TakeIf(bool matches);

  std::span<const Call> rest_;
  const Call* last_ = nullptr;
};

inline bool IsFloatImage(const Operand& operand) {
  return operand.type.dtype == DType::kFloat32 && operand.type.Rank() == 4;
}

// Each gives the fusion of the whole group, if that is of its kind and suits the device.
std::optional<Call> JoinBytePair(const Context& context, std::span<const Call> group);
std::optional<Call> JoinChannelShuffle(const Context& context, std::span<const Call> group);
std::optional<Call> JoinDepthwiseNorm(const Context& context, std::span<const Call> group);
std::optional<Call> JoinExcitation(const Context& context, std::span<const Call> group);
std::optional<Call> JoinGroupNorm(const Context& context, std::span<const Call> group);
std::optional<Call> JoinNeighbours(const Context& context, std::span<const Call> group);

/// Whether a result of `JoinChannelShuffle` interleaves two equal inputs, and halves that.
bool InterleavesHalves(const Call& shuffle);

/// Whichever of those applies.
std::optional<Call> JoinFusion(const Context& context, std::span<const Call> group);

}  // namespace tensorrt::gpu
