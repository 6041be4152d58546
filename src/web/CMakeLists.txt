# Every build compiles the bindings, so that they keep up with the library.
add_library(tensorrt_web_bindings OBJECT bindings.cc)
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
target_compile_options(tensorrt_cpu PRIVATE -fno-lto)

# The npm package, unpacked.
set(package ${PROJECT_BINARY_DIR}/package)
configure_file(package.json.in ${package}/package.json @ONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${package}/LICENSE COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/docs/web.md ${package}/README.md COPYONLY)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tensorrt.d.ts)
file(READ tensorrt.d.ts declarations)
string(REGEX MATCHALL "\n  _[a-z0-9_]+" functions "${declarations}")
list(TRANSFORM functions STRIP)
list(JOIN functions "," functions)

add_executable(tensorrt_wasm $<TARGET_OBJECTS:tensorrt_web_bindings>)
target_link_libraries(tensorrt_wasm PRIVATE tensorrt)
set_target_properties(tensorrt_wasm PROPERTIES OUTPUT_NAME tensorrt RUNTIME_OUTPUT_DIRECTORY ${package})
target_link_options(tensorrt_wasm PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os> --no-entry
  -sEXPORTED_FUNCTIONS=${functions} -sEXPORTED_RUNTIME_METHODS=wasmMemory -sWASM_BIGINT
  # TypeScript finds and compiles the .wasm file, so Node needs no code of its own here.
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sINCOMING_MODULE_JS_API=instantiateWasm
  -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  # Memory is never given back, so it grows in small steps.
  -sSTACK_SIZE=2MB -sINITIAL_MEMORY=8MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
  -sMEMORY_GROWTH_LINEAR_STEP=4MB)

find_program(TYPESCRIPT_COMPILER tsc REQUIRED)
file(GLOB typescript CONFIGURE_DEPENDS *.ts)
add_custom_command(OUTPUT ${package}/index.js DEPENDS ${typescript} tsconfig.json VERBATIM
                   COMMAND ${TYPESCRIPT_COMPILER} --project ${CMAKE_CURRENT_SOURCE_DIR} --outDir ${package}
                   COMMENT "Compiling the TypeScript API")
add_custom_target(tensorrt_web ALL DEPENDS tensorrt_wasm ${package}/index.js)
