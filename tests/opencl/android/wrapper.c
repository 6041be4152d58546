// Stands in for libOpenCL-pixel.so and libOpenCL-car.so, which export no function of OpenCL itself.

#include <dlfcn.h>
#include <stddef.h>

static void* driver;

void enableOpenCL(void) { driver = dlopen("libOpenCL.so.1", RTLD_NOW); }

void* loadOpenCLPointer(const char* name) { return driver != NULL ? dlsym(driver, name) : NULL; }
