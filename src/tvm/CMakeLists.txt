tensorrt_add_folder(tvm EXCEPT caller.cc library_kernel.cc)
target_link_libraries(tensorrt_tvm PRIVATE nlohmann_json::nlohmann_json)

# The shim is embedded, so there is no file to install or to find. Its one dependency only reserves
# room for a name.
add_library(tensorrt_shim_placeholder SHARED EXCLUDE_FROM_ALL shim/shim.c)
add_library(tensorrt_shim MODULE EXCLUDE_FROM_ALL shim/shim.c)
set_target_properties(tensorrt_shim tensorrt_shim_placeholder PROPERTIES SKIP_BUILD_RPATH ON
                      C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(tensorrt_shim PRIVATE -O2 -fno-asynchronous-unwind-tables -fno-sanitize=all)
target_link_options(tensorrt_shim PRIVATE -nostartfiles -s -fno-sanitize=all LINKER:-z,norelro
                                          LINKER:-z,noseparate-code
                                          $<$<PLATFORM_ID:Android>:LINKER:-z,max-page-size=16384>)
target_link_libraries(tensorrt_shim PRIVATE -Wl,--no-as-needed tensorrt_shim_placeholder)
tensorrt_set_warnings(tensorrt_shim)

set(script ${CMAKE_CURRENT_SOURCE_DIR}/shim/embed.cmake)
set(output ${CMAKE_CURRENT_BINARY_DIR}/shim_image.cc)
add_custom_command(OUTPUT ${output} DEPENDS tensorrt_shim ${script} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DSHIM=$<TARGET_FILE:tensorrt_shim> -DOUTPUT=${output}
                           -P ${script}
                   COMMENT "Embedding the shim for TVM's C libraries")
target_sources(tensorrt_tvm PRIVATE ${output})
