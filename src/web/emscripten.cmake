# What a build with Emscripten settles before the project's options and dependencies.

foreach(option USE_OPENCL USE_RPC USE_TVM BUILD_SHARED_LIBS TENSORRT_BUILD_CLI TENSORRT_BUILD_EXAMPLES
               TENSORRT_INSTALL)
  set(${option} OFF)
endforeach()

# Without the definition, fmt would bring in locales. Without the timestamp, ccache can store the
# precompiled headers. Optimising at link time makes the download smaller.
add_compile_definitions(FMT_STATIC_THOUSANDS_SEPARATOR=44)
add_compile_options(-flto -msimd128 -fwasm-exceptions -mbulk-memory -mnontrapping-fptoint
                    "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(-fwasm-exceptions)
