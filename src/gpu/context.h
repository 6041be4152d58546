#pragma once

#include <tensorrt/options.h>

#include <memory>

#include "gpu/driver.h"
#include "gpu/layouts/format_policy.h"
#include "gpu/tuning/tuner.h"
#include "gpu/vendor_defaults.h"

namespace tensorrt::gpu {

/// What the kernels of one backend share. Thread-safe; it outlives them.
class Context {
 public:
  Context(std::unique_ptr<Driver> driver, const ExecutorOptions& options)
      : driver_(std::move(driver)),
        options_(options),
        defaults_(DefaultsFor(Info())),
        formats_(Info(), defaults_, options),
        tuner_(options_, driver_->Disk()) {}

  Driver& GetDriver() const { return *driver_; }
  const DeviceInfo& Info() const { return driver_->Info(); }
  const VendorDefaults& Defaults() const { return defaults_; }
  const FormatPolicy& Formats() const { return formats_; }
  Tuner& GetTuner() const { return tuner_; }

  void Request(const Program& program) const { driver_->Request(program); }

 private:
  std::unique_ptr<Driver> driver_;
  ExecutorOptions options_;
  VendorDefaults defaults_;
  FormatPolicy formats_;
  mutable Tuner tuner_;
};

}  // namespace tensorrt::gpu
