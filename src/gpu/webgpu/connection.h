#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace tensorrt::webgpu {

/// What a `GPUDevice` says about itself. The limits start as WebGPU's defaults.
struct Abilities {
  std::string name;
  std::string vendor;  ///< As browsers spell it: "nvidia", "arm" and so on.
  std::string driver;
  bool is_software = false;
  bool is_integrated = false;

  int64_t binding_bytes = int64_t{1} << 27;  ///< Of the largest buffer that can be bound whole.
  int64_t storage_buffers = 8;
  int64_t offset_alignment = 256;
  int64_t local_memory_bytes = 16384;
  int64_t group_size = 256;

  bool has_f16 = false;
  bool has_packed_dots = false;
  int64_t subgroup_size = 0;       ///< The least; 0 without subgroups.
  bool enables_subgroups = false;  ///< Whether a shader must ask for them.
};

/// A buffer, pipeline or bind group, which is released with its last owner.
using Object = std::shared_ptr<void>;

/// Part of one buffer. Both numbers are multiples of 4.
struct Range {
  void* buffer = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;

  bool operator==(const Range&) const = default;
};

/// The part of WebGPU that the library uses, on one device and its one queue. Commands take effect
/// in the order of the calls. Thread-safe. A lost device or a refused call throws, here or in
/// `Wait`.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual const Abilities& GetAbilities() const = 0;

  /// Its memory is freed with its last owner, even if bind groups still name it.
  virtual Object CreateBuffer(uint64_t bytes) = 0;
  virtual Object CreateUniforms(std::span<const uint32_t> words) = 0;
  /// Binding 0 is uniform. `access` has 'r' or 'w' for each storage buffer after it.
  virtual Object CreatePipeline(const std::string& name, const std::string& wgsl,
                                const std::string& access) = 0;
  virtual Object CreateBindGroup(void* pipeline, std::span<const Range> ranges) = 0;

  virtual void Dispatch(void* pipeline, void* bind_group, std::array<uint32_t, 3> groups) = 0;
  virtual void Copy(const Range& from, const Range& to) = 0;
  /// `from` is free again on return.
  virtual void Write(const void* from, const Range& to) = 0;
  /// Fills `to` with the bytes of `from`, end to end and without the first `skipped`. It has done
  /// so on return if `waits`, and otherwise after `Wait`.
  virtual void Read(std::span<const Range> from, size_t skipped, std::span<std::byte> to,
                    bool waits) = 0;

  /// Waits for all commands. A browser cannot, so there this and a `Read` that waits throw
  /// `Suspension` while a read is under way, and are called again when it has ended.
  virtual void Wait() = 0;

  /// The microseconds that the device spends on `commands`, if it can tell. If not, they do not
  /// run.
  virtual std::optional<double> Time(FunctionRef<void()> commands) = 0;
};

/// Opens one adapter. With `only_defaults`, the device has no optional feature and no raised limit.
using Opener = std::function<std::unique_ptr<Connection>(bool only_defaults)>;

/// The machine's adapters, the likeliest to be fastest first. Throws, saying why, if there is none.
std::vector<Opener> FindAdapters();

}  // namespace tensorrt::webgpu
