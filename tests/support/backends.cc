#include "support/backends.h"

#include <map>

#include "cpu/backend.h"
#include "cpu/vector/target.h"
#include "gpu/opencl/backend.h"
#include "gpu/webgpu/backend.h"
#include "support/webgpu_devices.h"

namespace tensorrt::test {

const std::vector<std::shared_ptr<Backend>>& BackendsOf(const Target& target) {
  static std::map<std::string, std::vector<std::shared_ptr<Backend>>> by_name;
  auto& backends = by_name[target.name];
  if (!backends.empty()) return backends;
  if (target.IsCpu()) {
    // Work is cut up differently for each number of threads.
    constexpr int kThreads[] = {2, 5, 1};
    ExecutorOptions options = target.options;
    for (cpu::Target instructions : cpu::SupportedTargets()) {
      options.threads = kThreads[backends.size()];
      backends.push_back(cpu::CreateBackend(options, instructions));
    }
  }
#ifdef TENSORRT_USE_WEBGPU
  if (target.IsWebGpu()) {
    ExecutorOptions options = target.options;
    if (target.name == "webgpu_least") options.device = OpenWebGpuDevice({.only_defaults = true});
    if (target.name == "webgpu_desktop") options.device = OpenWebGpuDevice({.vendor = "nvidia"});
    backends.push_back(webgpu::CreateBackend(options));
  }
#endif
#ifdef TENSORRT_USE_OPENCL
  if (backends.empty()) backends.push_back(opencl::CreateBackend(target.options));
#endif
  return backends;
}

}  // namespace tensorrt::test
