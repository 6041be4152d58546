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

# The host's headers of these libraries suit any processor, so only what it lacks is downloaded.
# Each is linked into a folder apart, because those of the host's C library lie beside them.
set(host_headers ${PROJECT_BINARY_DIR}/host_headers)
file(MAKE_DIRECTORY ${host_headers})
foreach(library dlpack/dlpack.h=dlpack fmt/format.h=fmt hwy/highway.h=hwy nlohmann/json.hpp=nlohmann_json
                protozero/pbf_reader.hpp=protozero)
  string(REGEX MATCH "((.*)/.*)=(.*)" _ ${library})
  set(folder ${CMAKE_MATCH_2})
  set(name ${CMAKE_MATCH_3})
  find_path(HOST_INCLUDE_DIR_${name} ${CMAKE_MATCH_1} PATHS /usr/local/include /usr/include
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  if(HOST_INCLUDE_DIR_${name})
    file(CREATE_LINK ${HOST_INCLUDE_DIR_${name}}/${folder} ${host_headers}/${folder} SYMBOLIC)
    add_library(${name}::${name} INTERFACE IMPORTED)
    target_include_directories(${name}::${name} INTERFACE ${host_headers})
  endif()
endforeach()

find_file(HOST_XXHASH xxhash.h PATHS /usr/local/include /usr/include NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(HOST_XXHASH)
  file(CREATE_LINK ${HOST_XXHASH} ${host_headers}/xxhash.h SYMBOLIC)
  set(XXHASH_INCLUDE_DIR ${host_headers})
endif()
if(TARGET protozero::protozero)
  set(PROTOZERO_INCLUDE_DIR ${host_headers})
endif()

# fmt's inline definitions, compiled once instead of in every file.
if(TARGET fmt::fmt)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/fmt.cc CONTENT [[
#include <fmt/format-inl.h>
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl(locale_ref);
template char fmt::detail::decimal_point_impl(locale_ref);
]])
  add_library(web_fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cc)
  target_include_directories(web_fmt SYSTEM PRIVATE ${host_headers})
  target_compile_options(web_fmt PRIVATE -Oz)
  target_link_libraries(fmt::fmt INTERFACE web_fmt)
endif()
