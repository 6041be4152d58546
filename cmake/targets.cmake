# Helpers that give every target of the project the same settings.

function(tensorrt_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${TENSORRT_WERROR}>:-Werror>)
endfunction()

# Parsing the standard headers is about half of a source's time, so targets of one `group`, which
# have the same options, share them precompiled, with any further headers that are named.
function(tensorrt_precompile_headers target group)
  get_property(first GLOBAL PROPERTY tensorrt_precompiled_${group})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    set_property(GLOBAL PROPERTY tensorrt_precompiled_${group} ${target})
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <functional> <map>
      <memory> <mutex> <numeric> <optional> <set> <span> <string> <unordered_map> <variant> <vector>
      <fmt/core.h> ${ARGN})
  endif()
  # Without this, ccache cannot store the results.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

# Compiles the sources below src/<folder>, but for the subfolders listed after WITHOUT, as a part of
# the library. Its target is tensorrt_ and the folder's own name.
# All but Debug builds optimise: for size, except where the time of a run goes, which is in a folder
# marked HOT. The sources listed after EXCEPT are treated the other way.
function(tensorrt_add_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOT" "" "EXCEPT;WITHOUT")
  get_filename_component(name ${folder} NAME)
  set(target tensorrt_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cc)
  foreach(subfolder IN LISTS arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/src/${folder}/${subfolder}/")
  endforeach()
  add_library(${target} OBJECT ${sources})
  target_link_libraries(${target} PRIVATE tensorrt_internal_headers)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections
                         $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${arg_HOT}>,-O2,-Os>>)
  # Padding before each target of a jump, and a cold half for each function, only take room.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-fno-align-jumps;-fno-reorder-blocks-and-partition>")
  if(arg_HOT)
    # So does padding before functions. And without -Og, fmt would still leave __OPTIMIZE__ defined,
    # with which GCC's intrinsics fail to compile.
    target_compile_options(${target} PRIVATE
      "$<$<CXX_COMPILER_ID:GNU>:-fno-align-functions;$<$<CONFIG:Debug>:-Og>>")
  endif()
  tensorrt_set_warnings(${target})
  tensorrt_precompile_headers(${target} hot_${arg_HOT})
  list(TRANSFORM arg_EXCEPT PREPEND ${PROJECT_SOURCE_DIR}/src/${folder}/)
  set_source_files_properties(${arg_EXCEPT} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${arg_HOT}>,-Os,-O2>>)
  foreach(library IN LISTS tensorrt_libraries)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

# Gives `target` the headers of a dependency, though its package may offer a library too.
function(tensorrt_use_headers target dependency)
  target_include_directories(${target} SYSTEM
                             PRIVATE $<TARGET_PROPERTY:${dependency},INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# Makes the text of SOURCES a part of tensorrt_<folder>. embed_files.cmake explains the options.
function(tensorrt_embed_files folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COMPACT" "BASE;HEADER;NAMESPACE" "SOURCES")
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${folder}.cc)
  add_custom_command(OUTPUT ${output} DEPENDS ${arg_SOURCES} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DSOURCES=${arg_SOURCES}" -DOUTPUT=${output}
                             -DHEADER=${arg_HEADER} -DNAMESPACE=${arg_NAMESPACE}
                             -DBASE=${arg_BASE} -DCOMPACT=${arg_COMPACT} -P ${script}
                     COMMENT "Embedding the sources of ${folder}")
  target_sources(tensorrt_${folder} PRIVATE ${output})
endfunction()
