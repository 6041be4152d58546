#pragma once

#include <tensorrt/error.h>

#include <memory>
#include <string>
#include <string_view>

#include "backend/backend.h"
#include "gpu/device_info.h"
#include "gpu/program.h"
#include "gpu/tuning/disk_cache.h"

namespace tensorrt::gpu {

class DispatchList;

/// This device cannot build or hold a program, though it may another that does the same work.
class UnusableProgram : public Error {
 public:
  explicit UnusableProgram(const std::string& message) : Error(ErrorCode::kDevice, message) {}
};

/// One entry point of a built program. A driver derives from it to add its own handles.
struct Function {
  Program program;
  std::string name;
  int64_t group_limit = 0;  ///< The most work-items that a group of this very function may have.
};

/// One device, through one API. It compiles, binds, submits and replays, and chooses nothing.
/// Thread-safe; it outlives all that it makes.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual DLDevice Device() const = 0;
  virtual const DeviceInfo& Info() const = 0;

  /// Where tuning results are kept, beside the programs.
  virtual const DiskCache& Disk() const = 0;

  /// The program will be built along with all others, when the first is needed.
  virtual void Request(const Program& program) = 0;

  /// Builds the program if need be; asking again is one look-up. Throws `UnusableProgram`.
  virtual const Function& Find(const Program& program, std::string_view function) = 0;

  /// How many programs it has built from source.
  virtual int ProgramsCompiled() const = 0;

  virtual std::unique_ptr<Queue> CreateQueue() = 0;

  /// What runs the dispatches in order, on one of its queues.
  virtual std::unique_ptr<Launch> Bind(DispatchList dispatches, Queue& queue) = 0;

  /// The same for a static Convert to or from a row-major tensor in a texture, as TVM's kernels
  /// use them.
  virtual std::unique_ptr<Launch> BindTextureCopy(const Call& call, Queue& queue) = 0;
};

}  // namespace tensorrt::gpu
