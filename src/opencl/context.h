#pragma once

#include <tensorrt/options.h>

#include <mutex>
#include <string>
#include <unordered_map>

#include "opencl/device.h"
#include "opencl/format_policy.h"
#include "opencl/products/tuner.h"
#include "opencl/program_cache.h"
#include "opencl/program_source.h"
#include "opencl/vendor_defaults.h"

namespace tensorrt::opencl {

/// What the kernels and queues of one backend share. Thread-safe; it outlives them.
class Context {
 public:
  explicit Context(const ExecutorOptions& options, PlanCache plan = {});

  Device& GetDevice() const { return device_; }
  const DeviceInfo& Info() const { return device_.Info(); }
  const ExecutorOptions& Options() const { return options_; }
  const VendorDefaults& Defaults() const { return defaults_; }
  const FormatPolicy& Formats() const { return formats_; }
  ProgramCache& Programs() const { return programs_; }
  Tuner& GetTuner() const { return tuner_; }

  /// For `Prepare`: the program will be built along with all others, when the first is needed.
  void Request(const ProgramSource& source) const;

  /// Builds the program if need be. Asking again is one look-up.
  cl_program GetProgram(const ProgramSource& source) const;

 private:
  std::string BuildOptions(const ProgramSource& source) const;

  Device& device_;
  ExecutorOptions options_;
  VendorDefaults defaults_;
  FormatPolicy formats_;
  bool divides_exactly_;
  mutable ProgramCache programs_;
  mutable Tuner tuner_;

  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, cl_program> by_key_;  ///< Null while only requested.
};

}  // namespace tensorrt::opencl
