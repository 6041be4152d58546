# Every build compiles the bindings, so that they keep up with the library.
add_library(tensorrt_web_bindings OBJECT bindings.cc browser_connection.cc helper_threads.cc)
target_link_libraries(tensorrt_web_bindings PRIVATE tensorrt_internal_headers)
tensorrt_set_warnings(tensorrt_web_bindings)
if(NOT EMSCRIPTEN)
  return()
endif()

# Every byte is downloaded, so what is built for size goes further, and nothing is relocatable.
get_directory_property(targets DIRECTORY .. BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets ITEMS tensorrt_web_bindings)
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  string(REPLACE "-Os" "-Oz" options "${options}")
  set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}" POSITION_INDEPENDENT_CODE OFF)
endforeach()
# The kernels stay out of the link-time optimisation, which is there for size.
target_compile_options(tensorrt_cpu PRIVATE -fno-lto -matomics)
set_property(SOURCE helper_threads.cc PROPERTY COMPILE_OPTIONS -O2 -fno-lto -matomics)

# The kernels once more, for engines with fused multiply-adds. Linked first, they hide the others.
add_library(tensorrt_relaxed_kernels OBJECT)
get_target_property(cpu_sources tensorrt_cpu SOURCES)
foreach(source IN LISTS cpu_sources)
  file(STRINGS ${source} has_vectors REGEX HWY_TARGET_INCLUDE)
  if(has_vectors)
    target_sources(tensorrt_relaxed_kernels PRIVATE ${source})
  endif()
endforeach()
target_link_libraries(tensorrt_relaxed_kernels PRIVATE tensorrt_internal_headers hwy::hwy)
target_compile_options(tensorrt_relaxed_kernels PRIVATE -O2 -fno-lto -matomics -mrelaxed-simd)
set_target_properties(tensorrt_relaxed_kernels PROPERTIES POSITION_INDEPENDENT_CODE OFF)

# The npm package, unpacked.
set(package ${PROJECT_BINARY_DIR}/package)
configure_file(package.json.in ${package}/package.json @ONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${package}/LICENSE COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/docs/guides/browser.md ${package}/README.md COPYONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tensorrt.d.ts)
file(READ tensorrt.d.ts declarations)
string(REGEX MATCHALL "\n  _[a-z0-9_]+" functions "${declarations}")
list(TRANSFORM functions STRIP)
list(JOIN functions "," functions)

add_library(tensorrt_wasm_settings INTERFACE)
target_link_libraries(tensorrt_wasm_settings INTERFACE tensorrt)
target_sources(tensorrt_wasm_settings INTERFACE $<TARGET_OBJECTS:tensorrt_web_bindings>)
target_link_options(tensorrt_wasm_settings INTERFACE $<$<NOT:$<CONFIG:Debug>>:-Os> --no-entry
  -sEXPORTED_FUNCTIONS=${functions} -sEXPORTED_RUNTIME_METHODS=wasmMemory -sWASM_BIGINT
  --js-library=${CMAKE_CURRENT_SOURCE_DIR}/imports.js
  -lexports.js  # Keeps the names of imports and exports, so that one script serves both builds.
  # TypeScript finds and compiles the .wasm file, so Node needs no code of its own here.
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  -sINCOMING_MODULE_JS_API=instantiateWasm,wasmMemory -sIMPORTED_MEMORY
  # Memory is never given back, so it grows in small steps.
  -sSTACK_SIZE=2MB -sINITIAL_MEMORY=8MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
  -sMEMORY_GROWTH_LINEAR_STEP=4MB)

add_executable(tensorrt_wasm)
add_executable(tensorrt_relaxed_wasm $<TARGET_OBJECTS:tensorrt_relaxed_kernels>)
target_link_libraries(tensorrt_wasm PRIVATE tensorrt_wasm_settings)
target_link_libraries(tensorrt_relaxed_wasm PRIVATE tensorrt_wasm_settings)
set_target_properties(tensorrt_wasm PROPERTIES OUTPUT_NAME tensorrt RUNTIME_OUTPUT_DIRECTORY ${package})
set_target_properties(tensorrt_relaxed_wasm PROPERTIES OUTPUT_NAME tensorrt-relaxed)

add_custom_command(OUTPUT ${package}/tensorrt-relaxed.wasm DEPENDS tensorrt_wasm tensorrt_relaxed_wasm VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensorrt-relaxed.wasm ${package})

find_program(TYPESCRIPT_COMPILER tsc REQUIRED)
file(GLOB typescript CONFIGURE_DEPENDS *.ts)
add_custom_command(OUTPUT ${package}/index.js DEPENDS ${typescript} tsconfig.json VERBATIM
                   COMMAND ${TYPESCRIPT_COMPILER} --project ${CMAKE_CURRENT_SOURCE_DIR} --outDir ${package}
                   COMMENT "Compiling the TypeScript API")
add_custom_target(tensorrt_web ALL DEPENDS ${package}/tensorrt-relaxed.wasm ${package}/index.js)
