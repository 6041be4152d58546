# What differs between operating systems and their linkers.

if(MSVC)
  message(FATAL_ERROR "The kernels need GCC or Clang with GNU options. On Windows, build with "
                      "MinGW-w64; a Visual Studio app can then use the DLL through the C API.")
endif()

# TVM's libraries are ELF files.
if(USE_TVM AND NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
  message(STATUS "Models that TVM compiled cannot be loaded on ${CMAKE_SYSTEM_NAME}: USE_TVM is off")
  set(USE_TVM OFF)
endif()

if(APPLE)
  set(tensorrt_drop_unused LINKER:-dead_strip)
else()
  set(tensorrt_drop_unused LINKER:--gc-sections)
endif()

if(WIN32)
  set(tensorrt_system_libraries ws2_32)
  add_compile_definitions(_WIN32_WINNT=0x0A00)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC does not align the stack for AVX on Windows, yet spills registers as if it had.
    add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj
                        $<$<COMPILE_LANGUAGE:CXX>:-fno-keep-inline-dllexport>)
  endif()
else()
  set(tensorrt_system_libraries ${CMAKE_DL_LIBS})
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    add_compile_definitions(_FILE_OFFSET_BITS=64)
    # GCC would note in every file that version 7.1 changed how arguments are passed.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  endif()
endif()

# Makes a shared library export the public API alone, and leave out what that does not reach.
function(tensorrt_link_shared target)
  target_link_options(${target} PRIVATE ${tensorrt_drop_unused})
  if(APPLE OR WIN32)
    return()
  endif()
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                      $<$<PLATFORM_ID:Android>:LINKER:-z,max-page-size=16384>)

  # Saves about 70 KB. Linkers offer it even where glibc could not load the result.
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs,--fatal-warnings)
  check_cxx_source_compiles("#include <features.h>
    static_assert(__GLIBC_PREREQ(2, 36)); int main() {}" TENSORRT_CAN_PACK_RELOCATIONS)
  if(TENSORRT_CAN_PACK_RELOCATIONS)
    target_link_options(${target} PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endfunction()
