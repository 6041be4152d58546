#pragma once

// Unless a comment says otherwise, throughout these headers:
//
// - A call blocks until its work is done, and keeps no pointer or reference that it was given.
// - Free functions and static methods are thread-safe.
// - A failure throws `Error`. What a callback of the app throws ends the call too.
// - Structs may gain fields at their end, and enums values.

#include <tensorrt/custom_kernel.h>
#include <tensorrt/data_type.h>
#include <tensorrt/device_api.h>
#include <tensorrt/error.h>
#include <tensorrt/executor.h>
#include <tensorrt/generator.h>
#include <tensorrt/library_info.h>
#include <tensorrt/model.h>
#include <tensorrt/ndarray.h>
#include <tensorrt/options.h>
#include <tensorrt/packed_func.h>
#include <tensorrt/report.h>
#include <tensorrt/tensor_file.h>
#include <tensorrt/tensor_info.h>
