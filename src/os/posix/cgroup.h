#pragma once

#include <string>

namespace tensorrt::os {

/// The tightest CPU quota on this process's cgroups and their ancestors, rounded up to whole
/// processors, or 0 for none. Tests set `root`, which is put before every path.
int CgroupCpuLimit(const std::string& root = {});

}  // namespace tensorrt::os
