tensorrt_require(CLI11 CLI11::CLI11 CLI/CLI.hpp)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tensorrt_cli ${sources})
set_property(SOURCE generate.cc PROPERTY COMPILE_DEFINITIONS $<$<BOOL:${USE_GENERATOR}>:TENSORRT_USE_GENERATOR>)
if(USE_RPC)
  target_sources(tensorrt_cli PRIVATE remote/remote_job.cc remote/serve.cc)
  set_property(SOURCE job.cc PROPERTY COMPILE_DEFINITIONS TENSORRT_USE_RPC)
endif()
target_link_libraries(tensorrt_cli PRIVATE tensorrt::bundle tensorrt_internal_headers CLI11::CLI11
                                           nlohmann_json::nlohmann_json)
# On Windows it needs no DLL of the compiler's, and must not replace the library's import library.
target_link_options(tensorrt_cli PRIVATE ${tensorrt_drop_unused} $<$<BOOL:${MINGW}>:-static>)
target_compile_options(tensorrt_cli PRIVATE $<$<CONFIG:Release>:-Os>)
tensorrt_set_warnings(tensorrt_cli)
set_target_properties(tensorrt_cli PROPERTIES OUTPUT_NAME tensorrt ARCHIVE_OUTPUT_NAME tensorrt_cli)
