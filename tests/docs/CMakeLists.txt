# Compiles the C and C++ blocks of the docs, by the rules in extract.cmake. They are not linked.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake)

function(add_blocks language output)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
                     COMMAND ${CMAKE_COMMAND} "-DPAGES=${ARGN}" -DLANGUAGE=${language}
                             -DOUTPUT=${output} -P ${script})
  target_sources(docs_${language} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()

foreach(target docs_c docs_cpp)
  add_library(${target} OBJECT)
  target_link_libraries(${target} PRIVATE tensorrt_internal_headers)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# C++ headers are slow to parse, so all pages share a source. C has no namespaces to part them.
add_blocks(cpp blocks.cpp ${pages})
foreach(page IN LISTS pages)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${page})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_blocks(c ${name}.c ${page})
endforeach()
add_custom_target(docs_code DEPENDS docs_c docs_cpp)
target_include_directories(docs_cpp PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# An example may leave a result unused, but C must not guess at a function or a pointer's type.
set_target_properties(docs_c PROPERTIES C_STANDARD 99)
target_compile_options(docs_c PRIVATE -pedantic-errors)

# C blocks may include the "bundle.h" of the digit classifier.
set(model ${PROJECT_SOURCE_DIR}/examples/digits/digits.onnx)
add_custom_command(OUTPUT bundle/bundle.h DEPENDS tensorrt_cli ${model} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E rm -rf bundle
                   COMMAND tensorrt_cli bundle ${model} -o bundle)
target_sources(docs_c PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundle/bundle.h)
target_include_directories(docs_c PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundle)
