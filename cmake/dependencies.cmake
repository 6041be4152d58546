# Only the headers of each dependency are needed. So those of the host serve a cross build too, and
# the build files of a download are never run, whichever CMake they were written for.
include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/pins.cmake)

set(TENSORRT_DEPENDENCIES packages CACHE STRING
    "Where to start looking: CMake packages, then installed headers, then a download")
if(NOT TENSORRT_DEPENDENCIES MATCHES "^(packages|headers|download)$")
  message(FATAL_ERROR "TENSORRT_DEPENDENCIES must be packages, headers or download")
endif()

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # Unpacked files count as new, so a changed pin rebuilds.
endif()

# Sets `variable` to the folder of the unpacked release. An app may fetch the same project itself,
# so this copy has another name.
function(tensorrt_download name variable)
  string(TOLOWER tensorrt_${name} content)
  FetchContent_Declare(${content} URL ${TENSORRT_${name}_URL}
                       URL_HASH SHA256=${TENSORRT_${name}_SHA256} SOURCE_SUBDIR no-build-files)
  FetchContent_MakeAvailable(${content})
  set(${variable} ${${content}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Defines `target`, unless the app has, for the library `name`, which is included as `header`.
# Sets tensorrt_<name>_headers if it has taken bare headers instead of a package.
function(tensorrt_require name target header)
  if(NOT TARGET ${target} AND TENSORRT_DEPENDENCIES STREQUAL "packages")
    find_package(${name} CONFIG QUIET)
    set(${name}_VERSION ${${name}_VERSION} PARENT_SCOPE)
  endif()
  if(TARGET ${target})
    return()
  endif()

  if(NOT TENSORRT_DEPENDENCIES STREQUAL "download")
    find_path(installed_headers ${header} PATHS /usr/local/include /usr/include
              PATH_SUFFIXES ${name} NO_CACHE CMAKE_FIND_ROOT_PATH_BOTH)
  endif()
  if(installed_headers IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(folder ${installed_headers})
  elseif(installed_headers)
    # Copied apart, because the headers of the host's C library lie beside them.
    set(folder ${PROJECT_BINARY_DIR}/headers/${name})
    string(REGEX MATCH "^[^/]+" first_part ${header})
    file(COPY ${installed_headers}/${first_part} DESTINATION ${folder})
  else()
    tensorrt_download(${name} folder)
    if(EXISTS ${folder}/include/${header})
      string(APPEND folder /include)
    endif()
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder})
  set(tensorrt_${name}_headers ${folder} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
tensorrt_require(dlpack dlpack::dlpack dlpack/dlpack.h)
tensorrt_require(fmt fmt::fmt fmt/format.h)
tensorrt_require(nlohmann_json nlohmann_json::nlohmann_json nlohmann/json.hpp)
tensorrt_require(hwy hwy::hwy hwy/highway.h)
tensorrt_require(xxHash xxHash::xxhash xxhash.h)
if(USE_OPENCL)
  tensorrt_require(OpenCLHeaders OpenCL::Headers CL/cl.h)
  if(USE_OPENCL_LINK_LOADER)
    find_package(OpenCL REQUIRED)
  endif()
endif()
if(USE_ONNX)
  tensorrt_require(protozero protozero::protozero protozero/pbf_reader.hpp)
endif()

if(tensorrt_fmt_headers)
  # The library then holds fmt, under a name that cannot clash with an app's own copy.
  target_compile_definitions(fmt::fmt INTERFACE
    "FMT_BEGIN_NAMESPACE=namespace fmt { inline namespace tensorrt_copy {" "FMT_END_NAMESPACE=}}")
endif()
