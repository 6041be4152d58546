#pragma once

#include "gpu/opencl/driver/cl_api.h"
#include "gpu/opencl/driver/device.h"

// The devices of the process: those that the driver lists, then those added here.

namespace tensorrt::opencl {

/// Opens the driver if it is not open yet. Throws, saying why, if there is no device.
void OpenDriver();

/// Makes `id` in an existing context one more device. `app_queue` may be null.
Device& AddDevice(cl_context context, cl_device_id id, cl_command_queue app_queue);

/// The device that runs on the app's `queue`, which is added unless it has been already.
Device& AdoptQueue(cl_command_queue queue);

}  // namespace tensorrt::opencl
