if(NOT FETCHCONTENT_SOURCE_DIR_GTEST)
  find_package(GTest CONFIG QUIET)
endif()
if(NOT TARGET GTest::gmock_main)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(GTest URL ${TENSORRT_GTest_URL} URL_HASH SHA256=${TENSORRT_GTest_SHA256})
  FetchContent_MakeAvailable(GTest)
endif()

# What the suites share. The reference kernels do real arithmetic, so this part is optimised.
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(tensorrt_test_support STATIC ${support_sources})
target_include_directories(tensorrt_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tensorrt_test_support PUBLIC tensorrt_static tensorrt_internal_headers
                                                   GTest::gmock)
target_compile_options(tensorrt_test_support PRIVATE -O1)
target_compile_definitions(tensorrt_test_support PUBLIC $<$<BOOL:${USE_WEBGPU}>:TENSORRT_USE_WEBGPU>)
# The probe of the heap would not see what a DLL of the C++ library allocates.
target_link_options(tensorrt_test_support PUBLIC $<$<BOOL:${MINGW}>:-static>)
tensorrt_set_warnings(tensorrt_test_support)

# Builds the sources in tests/<folder> as the program <folder>_test, which CTest runs as a whole
# so that its cases share OpenCL programs. Unoptimised, since compiling outweighs running.
function(tensorrt_add_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cc)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE tensorrt_test_support GTest::gmock_main)
  target_compile_options(${folder}_test PRIVATE -O0)
  tensorrt_set_warnings(${folder}_test)
  tensorrt_precompile_headers(${folder}_test suites <filesystem> <gmock/gmock.h>)
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()

if(WIN32)
  # These fork, or compile a locale.
  set_property(SOURCE formats/interrupted_test.cc executor/locale_test.cc PROPERTY HEADER_FILE_ONLY ON)
endif()

tensorrt_add_suite(core)
set_property(SOURCE core/layers_test.cc PROPERTY COMPILE_DEFINITIONS
             TENSORRT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
tensorrt_add_suite(os)
tensorrt_add_suite(passes)
tensorrt_add_suite(device)
if(USE_OPENCL AND NOT WIN32)
  # Like an app with kernels of its own, this suite links the loader itself.
  find_package(OpenCL REQUIRED)
  tensorrt_add_suite(opencl)
  target_link_libraries(opencl_test PRIVATE OpenCL::OpenCL)

  add_library(opencl_test_plugin MODULE opencl/plugin/plugin.cc)
  target_link_libraries(opencl_test_plugin PRIVATE tensorrt_test_support)
  target_compile_options(opencl_test_plugin PRIVATE -O0)
  add_dependencies(opencl_test opencl_test_plugin)
  set_property(SOURCE opencl/lifetime_test.cc PROPERTY COMPILE_DEFINITIONS
               TENSORRT_TEST_PLUGIN="$<TARGET_FILE:opencl_test_plugin>")

  foreach(device pixel car)
    add_library(OpenCL-${device} SHARED opencl/android/wrapper.c)
    set_target_properties(OpenCL-${device} PROPERTIES C_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(OpenCL-${device} PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(opencl_test OpenCL-${device})
  endforeach()
  set_property(SOURCE opencl/discovery_test.cc PROPERTY COMPILE_DEFINITIONS
    PIXEL_LIBRARY="$<TARGET_FILE:OpenCL-pixel>" CAR_LIBRARY="$<TARGET_FILE:OpenCL-car>")

  if(TARGET opencl_pipeline AND USE_ONNX)
    # The example's camera sees a ring and a bar in turn: a 0 and a 1.
    add_test(NAME opencl_pipeline
             COMMAND opencl_pipeline ${PROJECT_SOURCE_DIR}/examples/digits/digits.onnx)
    set_tests_properties(opencl_pipeline PROPERTIES PASS_REGULAR_EXPRESSION
                         "^(frame .: class 0\nframe .: class 1\n)+$")
  endif()
endif()
if(USE_WEBGPU AND USE_ONNX)
  tensorrt_add_suite(webgpu)
endif()
tensorrt_add_suite(kernels)
tensorrt_add_suite(vm)
tensorrt_add_suite(cpu)

if(USE_OPENCL)
  foreach(benchmark gpu_latency product_variants)
    add_executable(${benchmark} EXCLUDE_FROM_ALL bench/${benchmark}.cc)
    target_link_libraries(${benchmark} PRIVATE tensorrt_test_support)
    target_compile_options(${benchmark} PRIVATE -O1)
    tensorrt_set_warnings(${benchmark})
  endforeach()
endif()
if(USE_ONNX)
  tensorrt_add_suite(executor)
  add_subdirectory(c_api)
  if(USE_GENERATOR)
    tensorrt_add_suite(generate)
  endif()
  if(USE_TVM)
    add_subdirectory(tvm)
  endif()
  tensorrt_add_suite(formats)
  set_property(SOURCE formats/plan_test.cc formats/packing_test.cc PROPERTY COMPILE_DEFINITIONS
               TENSORRT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  tensorrt_add_suite(onnx)
  set_tests_properties(onnx PROPERTIES COST 1000)  # The longest starts first.
  set_property(SOURCE onnx/operator_table_test.cc PROPERTY COMPILE_DEFINITIONS
               TENSORRT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()

find_package(benchmark CONFIG QUIET)
if(benchmark_FOUND)
  add_executable(cpu_kernels EXCLUDE_FROM_ALL bench/cpu_kernels.cc)
  target_link_libraries(cpu_kernels PRIVATE tensorrt_test_support benchmark::benchmark)
  tensorrt_set_warnings(cpu_kernels)
endif()

# Run by bench/cpu.py.
add_executable(cpu_worker EXCLUDE_FROM_ALL bench/cpu_worker.cc bench/multiply_add_peak.cc)
target_include_directories(cpu_worker PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cpu_worker PRIVATE tensorrt_static tensorrt_internal_headers)
tensorrt_use_headers(cpu_worker hwy::hwy)
target_compile_options(cpu_worker PRIVATE -O2)
tensorrt_set_warnings(cpu_worker)

add_executable(loading EXCLUDE_FROM_ALL bench/loading.cc)
target_link_libraries(loading PRIVATE tensorrt)
tensorrt_set_warnings(loading)

add_executable(vm_overhead EXCLUDE_FROM_ALL bench/vm_overhead.cc)
target_link_libraries(vm_overhead PRIVATE tensorrt_static tensorrt_internal_headers)
tensorrt_set_warnings(vm_overhead)

if(USE_ONNX AND USE_GENERATOR AND TENSORRT_BUILD_CLI)
  tensorrt_add_suite(cli)
  target_link_libraries(cli_test PRIVATE nlohmann_json::nlohmann_json)
  target_compile_definitions(cli_test PRIVATE TENSORRT_COMMAND="$<TARGET_FILE:tensorrt_cli>")
  add_dependencies(cli_test tensorrt_cli)
  if(TENSORRT_INSTALL AND NOT CMAKE_CROSSCOMPILING)
    add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR})
  endif()
endif()

if(USE_RPC AND USE_ONNX)
  add_subdirectory(rpc)
endif()

add_executable(model_worker EXCLUDE_FROM_ALL models/model_worker.cc)
target_link_libraries(model_worker PRIVATE tensorrt)
tensorrt_set_warnings(model_worker)

add_executable(scaling EXCLUDE_FROM_ALL bench/scaling.cc)
target_link_libraries(scaling PRIVATE tensorrt_test_support)
target_compile_options(scaling PRIVATE -O1)
tensorrt_set_warnings(scaling)

add_subdirectory(crt)
add_subdirectory(bundle)
if(USE_ONNX AND USE_RPC AND USE_TVM)
  add_subdirectory(fuzz)
endif()
