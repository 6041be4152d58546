# The generator of C bundles. Apps have no use for it, so it is not a part of the library.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tensorrt_bundle STATIC ${sources} ../api/write_bundle.cc)
add_library(tensorrt::bundle ALIAS tensorrt_bundle)
set_target_properties(tensorrt_bundle PROPERTIES EXPORT_NAME bundle)
target_link_libraries(tensorrt_bundle PUBLIC tensorrt_static
                      PRIVATE $<BUILD_INTERFACE:tensorrt_internal_headers>
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_options(tensorrt_bundle PRIVATE -ffunction-sections -fdata-sections
                       $<$<NOT:$<CONFIG:Debug>>:-Os>)
tensorrt_set_warnings(tensorrt_bundle)
tensorrt_precompile_headers(tensorrt_bundle hot_FALSE)
set_property(SOURCE obstacles.cc PROPERTY COMPILE_DEFINITIONS $<$<BOOL:${USE_ONNX}>:TENSORRT_USE_ONNX>)

file(GLOB embedded CONFIGURE_DEPENDS files/* kernels/*.c ${PROJECT_SOURCE_DIR}/src/crt/*.[ch])
tensorrt_embed_files(bundle HEADER bundle/embedded_files.h NAMESPACE bundle BASE ${PROJECT_SOURCE_DIR}/src SOURCES ${embedded})
