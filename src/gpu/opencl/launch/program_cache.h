#pragma once

#include <tensorrt/options.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "gpu/driver.h"
#include "gpu/opencl/driver/cl_api.h"
#include "gpu/opencl/driver/device.h"
#include "gpu/tuning/disk_cache.h"

namespace tensorrt::opencl {

using gpu::DiskCache;
using gpu::UnusableProgram;

/// Source and options, and what they build to.
struct Program;

/// The programs of one device in one context, so that all backends in a process build each of them
/// once.
class SharedPrograms {
 public:
  std::shared_ptr<Program> FindOrAdd(const std::string& source, const std::string& options);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<Program>> programs_;
};

/// One backend's programs. Each comes from this process, a plan, the disk cache or the compiler, in
/// that order of preference. Thread-safe.
class ProgramCache {
 public:
  ProgramCache(Device& device, std::string cache_dir, PlanCache plan = {});

  /// Notes that a program will be wanted, and builds nothing. The next `Get` or `BuildRequested`
  /// builds all such programs at once, on several threads.
  void Request(const std::string& source, const std::string& options);

  /// A program that fails here reports its error when `Get` asks for it. Throws only if cancelled.
  void BuildRequested(const ProgressCallback& progress = {});

  /// The built program, valid for the life of this cache. Throws `UnusableProgram` with the
  /// compiler's log.
  cl_program Get(const std::string& source, const std::string& options);

  /// A new kernel object of that program.
  KernelHandle CreateKernel(const std::string& source, const std::string& options,
                            const char* name);

  /// How many programs this cache has built from source.
  int ProgramsCompiled() const { return compiled_; }

  /// For tuning results, beside the programs.
  const DiskCache& Disk() const { return disk_; }

 private:
  struct Entry {
    std::shared_ptr<Program> program;
    std::atomic<bool> ready = false;  ///< Built, and on disk if there is a disk cache.
                                      // Guarded by the program's mutex.
    std::string refusal;
    int refusals = 0;
  };

  Entry& Note(const std::string& source, const std::string& options);
  void Build(Entry& entry);

  Device& device_;
  DiskCache disk_;
  std::atomic<int> compiled_ = 0;

  std::mutex mutex_;
  std::unordered_map<const Program*, Entry> entries_;
  std::vector<Entry*> requested_;
};

}  // namespace tensorrt::opencl
