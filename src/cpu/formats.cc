#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/loops.h"
#include "cpu/reduction/reduce_of_terms.h"

// Convolutions want their activations channels-last, so the kernels between them keep that layout.

namespace tensorrt::cpu {
namespace {

using Readers = std::span<const Op* const>;

constexpr Format kChannelsLast{.layout = Layout::kChannelsLast};

bool WantsChannelsLast(const Op* reader) {
  return reader != nullptr &&
         (reader->Is<op::Conv>() || reader->Is<op::ConvTranspose>() || reader->Is<op::Pool>());
}

bool WantsPlain(const Op* reader) {
  return reader == nullptr || reader->Is<op::Reshape>() || reader->Is<op::MatMul>() ||
         reader->Is<op::Normalize>();
}

// For a kernel that can write either layout.
bool PrefersChannelsLast(Readers readers, bool otherwise) {
  if (std::any_of(readers.begin(), readers.end(), WantsChannelsLast)) return true;
  return otherwise && (readers.empty() || !std::all_of(readers.begin(), readers.end(), WantsPlain));
}

// Whether the two layouts differ for an operand that is broadcast to `rank` axes.
bool LayoutMatters(const Operand& operand, int rank) {
  const Dims& shape = operand.type.shape;
  const int channel_axis = 1 - (rank - operand.type.Rank());
  if (channel_axis < 0 || shape[channel_axis] == 1) return false;
  return std::any_of(shape.begin() + channel_axis + 1, shape.end(),
                     [](const Dim& extent) { return extent != 1; });
}

void ChooseForElementwise(const Call& call, FormatChoice& choice) {
  const int rank = call.outputs[0].type.Rank();
  if (rank < 3) return;
  bool worthwhile = false;
  for (const Operand& input : call.inputs) {
    if (!LayoutMatters(input, rank)) continue;
    if (input.type.Rank() != rank) return;  // Its own axis 1 is not the channels.
    worthwhile = worthwhile || IsChannelsLast(input);
  }
  if (!worthwhile) return;
  choice.outputs[0] = kChannelsLast;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Operand& input = call.inputs[i];
    if (input.type.Rank() == rank && (IsChannelsLast(input) || LayoutMatters(input, rank))) {
      choice.inputs[i] = kChannelsLast;
    }
  }
}

// A strided copy reads any layout, and converts on the way.
void ChooseForCopy(const Call& call, Readers readers, FormatChoice& choice) {
  bool any_channels_last = false;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.Has(i) || !IsChannelsLast(call.inputs[i])) continue;
    choice.inputs[i] = kChannelsLast;
    any_channels_last = true;
  }
  const bool keeps_axes = !call.op.Is<op::Transpose>();
  if (call.outputs[0].type.Rank() >= 4 &&
      PrefersChannelsLast(readers, any_channels_last && keeps_axes)) {
    choice.outputs[0] = kChannelsLast;
  }
}

// Whether vectors can run along the rows of a plain image.
bool PoolsPlanes(const Call& call) {
  return call.op.As<op::Pool>()->window.strides.back() <= 2 &&
         call.inputs[0].type.shape.back().Highest() >= 64;
}

// Whether a kernel works with its first input and its outputs channels-last, and should.
bool RunsChannelsLast(const Call& call, Readers readers) {
  const Op& op = call.op;
  if (!call.Has(0)) return false;
  const bool arrives_so = IsChannelsLast(call.inputs[0]);
  if (op.Is<op::Pool>()) return arrives_so || !PoolsPlanes(call);
  if (op.Is<op::Resample>()) return PrefersChannelsLast(readers, arrives_so);
  if (op.Is<op::Gather>()) return arrives_so && call.inputs[1].type.Rank() == 1;
  if (const auto* norm = op.As<op::Normalize>()) {
    return arrives_so && call.inputs[0].type.Rank() == 3 && norm->subtract_mean && !call.Has(1) &&
           !call.Has(2);
  }
  return arrives_so &&
         (op.Is<op::Reduce>() || op.Is<op::Scan>() || op.Is<op::Sort>() || op.Is<op::Softmax>());
}

}  // namespace

FormatChoice ChooseKernelFormats(const Call& call, Readers readers) {
  FormatChoice choice{std::vector<Format>(call.inputs.size()),
                      std::vector<Format>(call.outputs.size())};
  const Op& op = call.op;
  if (op.Is<op::Elementwise>()) {
    ChooseForElementwise(call, choice);
  } else if (op.Is<op::Transpose>() || op.Is<op::Slice>() || op.Is<op::Concat>() ||
             op.Is<op::Pad>()) {
    ChooseForCopy(call, readers, choice);
  } else if (op.Is<op::UnpackPixels>()) {
    if (PrefersChannelsLast(readers, false)) choice.outputs[0] = kChannelsLast;
  } else if (op.Is<ReduceOfTerms>()) {
    if (std::ranges::none_of(call.inputs, IsChannelsLast)) return choice;
    choice.inputs.assign(call.inputs.size(), kChannelsLast);
    choice.outputs[0] = kChannelsLast;
  } else if (RunsChannelsLast(call, readers)) {
    choice.inputs[0] = kChannelsLast;
    choice.outputs.assign(call.outputs.size(), kChannelsLast);
  }
  return choice;
}

}  // namespace tensorrt::cpu
