#ifndef TENSORRT_EXPORT_H_
#define TENSORRT_EXPORT_H_

/* The library is built with hidden symbols; this marks the ones that apps link against. */
#if !defined(_WIN32)
#define TENSORRT_API __attribute__((visibility("default")))
#elif defined(TENSORRT_BUILDING_DLL)
#define TENSORRT_API __declspec(dllexport)
#else
#define TENSORRT_API /* No variable is exported, so one declaration suits both libraries. */
#endif

#endif /* TENSORRT_EXPORT_H_ */
