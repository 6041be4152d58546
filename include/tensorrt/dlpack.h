#ifndef TENSORRT_DLPACK_H_
#define TENSORRT_DLPACK_H_

#include <dlpack/dlpack.h>

/* DLPack names it from version 0.7 on. */
#if defined(DLPACK_VERSION) && DLPACK_VERSION < 70
#define kDLWebGPU ((DLDeviceType)15)
#endif

#endif
