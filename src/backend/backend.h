#pragma once

#include <dlpack/dlpack.h>
#include <tensorrt/device_api.h>
#include <tensorrt/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "graph/call.h"

// What a device implements. The steps go from rare to frequent:
//
//   Backend::Prepare     once per node: chooses an algorithm and packs weights   -> Kernel
//   Kernel::Specialize   once per executor and shape: settles sizes and tiles    -> Launch
//   Launch::Run          once per run: no allocation, look-up or waiting

namespace tensorrt {

/// Where an operand lies. `data` is a `DLTensor::data`, and null for an absent or empty operand.
struct Buffer {
  void* data = nullptr;
  uint64_t offset = 0;  ///< In bytes: a multiple of `Backend::Alignment`, and 0 for a texture.

  /// On the CPU only.
  template <typename T>
  T* As() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(data) + offset);
  }

  bool operator==(const Buffer&) const = default;
};

/// Outputs overlap neither each other, the inputs nor the scratch, except that one may be the
/// very buffer of its input among the `Op::TiedInputs`, if the two have one shape. A texture may be
/// larger than its tensor, which starts at texel (0, 0).
struct Arguments {
  std::span<const Buffer> inputs;  ///< As many as `Call::inputs`.
  std::span<const Buffer> outputs;
  Buffer scratch;  ///< Aligned to 64 bytes or more, with arbitrary content.
};

/// A sequence of launches, with their arguments, that a queue can repeat cheaply.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void Replay() = 0;
};

/// Thrown where a browser would have to wait for its GPU. It is no failure: whatever catches it
/// keeps its place, and goes on from there when the same call is made again.
struct Suspension {};

/// What external kernels keep for one queue, such as their workspaces.
class ExternalState {
 public:
  virtual ~ExternalState() = default;
  virtual uint64_t Bytes() const = 0;
};

/// One executor's in-order line of work on a device: a stream, or a pool of threads.
class Queue {
 public:
  virtual ~Queue() = default;

  /// For copies that must be ordered with the launches.
  virtual StreamHandle Stream() const { return nullptr; }

  /// Whether the app puts its own commands on it.
  virtual bool IsSharedWithApp() const { return false; }

  /// Waits for all work, and throws what a kernel could not, such as an index out of range.
  virtual void Finish() {}
  /// The same after a failure, which further errors would only hide.
  virtual void Abandon() noexcept;

  /// Runs `launches` and waits; returns the microseconds that the device spent on them.
  virtual double Time(FunctionRef<void()> launches);

  /// Captures `launches` without running them, or returns null if the device cannot.
  virtual std::unique_ptr<Recording> Record(FunctionRef<void()> /*launches*/) { return nullptr; }

  std::unique_ptr<ExternalState> external_state;
};

/// A kernel at one shape on one queue. The kernel and the queue outlive it.
class Launch {
 public:
  virtual ~Launch() = default;

  /// Tells the algorithm, tile and instruction set.
  virtual std::string Name() const = 0;
  virtual int64_t ScratchBytes() const { return 0; }
  virtual void Run(const Arguments& arguments) = 0;

  /// Whether `Queue::Record` captures all that `Run` does.
  virtual bool CanBeRecorded() const { return true; }
};

/// Immutable, and shared by the clones of an executor.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// `call` is the prepared one, concretized; some output has elements, though inputs may not. A
  /// dynamic tensor that outgrew its texture arrives in the global scope, in the same layout. The
  /// VM comes here at every new shape, so this is cheap, and compiles a bounded set of programs.
  virtual std::unique_ptr<Launch> Specialize(const Call& call, Queue& queue) const = 0;
};

/// A constant rearranged for one kernel.
struct Packing {
  std::string name;  ///< With the constant and the fields below, it determines the content.
  Extents shape;
  DType dtype = DType::kFloat32;
  MemoryScope scope = MemoryScope::kGlobal;
  std::string note{};  ///< Why it is not in the scope that was asked for.
};

/// Owns packed weights, so that nodes and clones share them.
class WeightPacker {
 public:
  /// From now on the kernel receives the packed array as constant input number `input`. Unless the
  /// array exists already, `fill` writes all of it, row-major, to 64-byte aligned host memory.
  virtual void Pack(size_t input, const Packing& packing, FunctionRef<void(void*)> fill) = 0;

 protected:
  ~WeightPacker() = default;
};

struct FormatChoice {
  std::vector<Format> inputs;  ///< A constant that `Prepare` will pack keeps the default format.
  std::vector<Format> outputs;
  std::string note{};  ///< Why the outputs are not in the scope that was asked for.

  /// The kernel never touches the output's padding, so that may be as wide as anyone likes and
  /// hold other tensors.
  bool leaves_padding = false;
};

inline constexpr size_t kLongestClaim = 7;

/// Whether the group is two calls, and the first input of the second is the output of the first.
inline bool IsChainOfTwo(std::span<const Call> group) {
  return group.size() == 2 && group[0].outputs.size() == 1 &&
         group[1].Input(0) == group[0].outputs[0].value;
}

/// Thread-safe. It outlives its kernels and queues.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DLDevice Device() const = 0;

  /// What kernels need of an operand's address, in bytes, beyond the size of its elements.
  virtual int64_t Alignment() const { return 1; }
  /// Whether a kernel is slower if it reads and writes parts of one buffer.
  virtual bool PrefersSeparateBuffers() const { return false; }
  /// Whether every kernel can read and write an image within the wider pixels of another.
  virtual bool NestsImages() const { return false; }

  /// Why it has no kernel for the node, or an empty string. The node is then decomposed if it can
  /// be, and otherwise falls back to the CPU.
  virtual std::string WhyUnsupported(const Call& /*call*/) const { return {}; }

  /// One call to run in place of a few in a row, made of their operands. Longer groups are offered
  /// first. A call that drops an output is taken only if nothing outside the group reads that.
  virtual std::optional<Call> Claim(std::span<const Call> /*group*/) const { return std::nullopt; }

  /// Asked for each node in running order. The inputs of `call` carry the formats that they have;
  /// Convert nodes are added wherever the answer differs, so Convert must join any two formats
  /// chosen here. `readers` will read the outputs; a null entry needs the default format. The
  /// default answer is the default format throughout.
  virtual FormatChoice ChooseFormats(const Call& call, std::span<const Op* const> readers) const;

  /// Dimensions may be symbolic. Constants that are not packed arrive in their chosen format. All
  /// nodes of a model are prepared before any is specialised.
  virtual std::unique_ptr<Kernel> Prepare(const Call& call, WeightPacker& packer) const = 0;

  virtual std::unique_ptr<Queue> CreateQueue() const = 0;

  /// How many programs it has built from source.
  virtual int ProgramsCompiled() const { return 0; }
};

}  // namespace tensorrt
