#pragma once

#include <memory>

#include "runtime/session.h"

namespace tensorrt {

/// A model that arrives as another compiler's code, with no graph. It is not yet tied to a device.
class ImportedCode {
 public:
  virtual ~ImportedCode() = default;

  virtual Signature GetSignature() const = 0;

  /// Throws if the code was compiled for another type of device, or cannot honour the options.
  virtual std::unique_ptr<Session> StartSession(const Backends& backends,
                                                const ExecutorOptions& options,
                                                uint64_t memory_limit) const = 0;
};

}  // namespace tensorrt
