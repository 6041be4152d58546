#pragma once

#include <string>

#include "runtime/vm/bytecode.h"

namespace tensorrt::vm {

/// One line for each virtual device, as TVM's `get_virtual_devices` prints them.
std::string ListVirtualDevices(const Executable& executable);

/// The virtual devices, the constants and the code of a verified executable, for people.
std::string Disassemble(const Executable& executable);

}  // namespace tensorrt::vm
