tensorrt_add_suite(rpc)
if(TENSORRT_BUILD_CLI AND NOT WIN32)
  set_property(SOURCE command_test.cc PROPERTY COMPILE_DEFINITIONS
               TENSORRT_COMMAND="$<TARGET_FILE:tensorrt_cli>")
  add_dependencies(rpc_test tensorrt_cli)
else()
  set_property(SOURCE command_test.cc PROPERTY HEADER_FILE_ONLY ON)
endif()

add_executable(rpc_copy EXCLUDE_FROM_ALL ../bench/rpc_copy.cc)
target_link_libraries(rpc_copy PRIVATE tensorrt)
tensorrt_set_warnings(rpc_copy)
