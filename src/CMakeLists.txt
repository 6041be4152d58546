# `tensorrt` is shared and `tensorrt_static` static, unless BUILD_SHARED_LIBS asks for static alone.
if(DEFINED BUILD_SHARED_LIBS AND NOT BUILD_SHARED_LIBS)
  add_library(tensorrt STATIC)
  add_library(tensorrt_static INTERFACE)
  target_link_libraries(tensorrt_static INTERFACE tensorrt)
  set(tensorrt_libraries tensorrt)
else()
  add_library(tensorrt SHARED)
  add_library(tensorrt_static STATIC)
  set(tensorrt_libraries tensorrt tensorrt_static)
  set_target_properties(tensorrt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  tensorrt_link_shared(tensorrt)
endif()
add_library(tensorrt::tensorrt ALIAS tensorrt)
add_library(tensorrt::tensorrt_static ALIAS tensorrt_static)

foreach(library IN LISTS tensorrt_libraries)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tensorrt)
  target_compile_features(${library} PUBLIC cxx_std_17)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${tensorrt_system_libraries})
  # Bare headers are not exported as targets: DLPack's are installed, and fmt is compiled in.
  if(tensorrt_dlpack_headers)
    target_link_libraries(${library} PUBLIC $<BUILD_INTERFACE:dlpack::dlpack>)
  else()
    target_link_libraries(${library} PUBLIC dlpack::dlpack)
  endif()
  if(NOT tensorrt_fmt_headers)
    target_link_libraries(${library} PRIVATE fmt::fmt)
  endif()
  if(USE_OPENCL AND USE_OPENCL_LINK_LOADER)
    target_link_libraries(${library} PRIVATE OpenCL::OpenCL)
  endif()
endforeach()

# What the library's own sources, and tests of its insides, compile against.
add_library(tensorrt_internal_headers INTERFACE)
target_include_directories(tensorrt_internal_headers INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                               ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tensorrt_internal_headers INTERFACE dlpack::dlpack fmt::fmt)
if(NOT fmt_VERSION OR fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Since fmt 12.2, fmt/core.h declares fmt::format only on request.
  target_compile_definitions(tensorrt_internal_headers INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 12 OR EXISTS ${tensorrt_fmt_headers}/fmt/base.h)
  # It also warns of the only way in which fmt 9 can read a format string.
  target_compile_definitions(tensorrt_internal_headers INTERFACE FMT_DEPRECATED=)
endif()
if(WIN32 AND tensorrt_static IN_LIST tensorrt_libraries)
  target_compile_definitions(tensorrt_internal_headers INTERFACE TENSORRT_BUILDING_DLL)
endif()

tensorrt_add_folder(base)
if(WIN32)
  tensorrt_add_folder(os WITHOUT posix)
else()
  tensorrt_add_folder(os WITHOUT windows)
endif()
if(tensorrt_fmt_headers)
  target_sources(tensorrt_base PRIVATE ${PROJECT_SOURCE_DIR}/cmake/fmt.cc)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/cmake/fmt.cc PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endif()
tensorrt_add_folder(device EXCEPT dltensor.cc host_device_api.cc)
tensorrt_add_folder(graph)
tensorrt_add_folder(backend EXCEPT winograd_limits.cc)
tensorrt_add_folder(cpu HOT EXCEPT backend.cc formats.cc kernels.cc attention/append.cc
                    convolution/conv_geometry.cc convolution/conv_transpose.cc
                    convolution/depthwise_conv.cc convolution/depthwise_filters.cc
                    convolution/expanded_depthwise.cc convolution/quad_depthwise_conv.cc
                    matmul/matmul.cc recurrent/recurrent.cc
                    elementwise/compiler.cc elementwise/elementwise.cc elementwise/patterns.cc
                    matmul/block_matmul.cc matmul/byte_weights.cc matmul/products.cc
                    matmul/rounded_matmul.cc reduction/normalize.cc reduction/reduce_of_terms.cc)
tensorrt_use_headers(tensorrt_cpu hwy::hwy)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  # Highway needs __fp16, which GCC has here only on request.
  target_compile_options(tensorrt_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-mfp16-format=ieee>)
endif()
tensorrt_add_folder(passes)

if(USE_ONNX)
  tensorrt_add_folder(onnx)
  tensorrt_use_headers(tensorrt_onnx protozero::protozero)
  target_link_libraries(tensorrt_onnx PRIVATE nlohmann_json::nlohmann_json)
endif()

if(USE_OPENCL OR USE_WEBGPU)
  tensorrt_add_folder(gpu WITHOUT opencl webgpu EXCEPT matmul/weights.cc)
endif()

if(USE_WEBGPU)
  # A browser has its own WebGPU, which web/ connects to.
  if(EMSCRIPTEN)
    set(not_in_browser native)
  endif()
  tensorrt_add_folder(gpu/webgpu WITHOUT ${not_in_browser})
  file(GLOB_RECURSE webgpu_kernels CONFIGURE_DEPENDS gpu/webgpu/*.wgsl)
  tensorrt_embed_files(webgpu COMPACT HEADER gpu/webgpu/wgsl/template.h NAMESPACE webgpu
                       SOURCES ${webgpu_kernels})
  set_property(SOURCE api/devices.cc api/prepare.cc PROPERTY COMPILE_DEFINITIONS TENSORRT_USE_WEBGPU)
endif()

if(USE_OPENCL)
  tensorrt_add_folder(gpu/opencl EXCEPT launch/bound_launch.cc launch/command_queue.cc)
  file(GLOB_RECURSE opencl_kernels CONFIGURE_DEPENDS gpu/opencl/*.cl)
  tensorrt_embed_files(opencl COMPACT HEADER gpu/opencl/launch/embedded_files.h NAMESPACE opencl
                       SOURCES ${opencl_kernels} ${CMAKE_CURRENT_SOURCE_DIR}/gpu/matmul/product_geometry.h)
  target_link_libraries(tensorrt_internal_headers INTERFACE OpenCL::Headers)
  target_compile_definitions(tensorrt_internal_headers INTERFACE TENSORRT_USE_OPENCL
    $<$<BOOL:${USE_OPENCL_ENABLE_HOST_PTR}>:TENSORRT_USE_OPENCL_ENABLE_HOST_PTR>
    $<$<BOOL:${USE_OPENCL_LINK_LOADER}>:TENSORRT_USE_OPENCL_LINK_LOADER>)
endif()

tensorrt_add_folder(formats EXCEPT checksum.cc)
tensorrt_use_headers(tensorrt_formats xxHash::xxhash)
target_link_libraries(tensorrt_formats PRIVATE nlohmann_json::nlohmann_json)
tensorrt_add_folder(runtime EXCEPT vm/interpreter.cc vm/kernel_site.cc vm/shape_table.cc)
if(USE_TVM)
  add_subdirectory(tvm)
endif()
tensorrt_add_folder(api)
set_property(SOURCE api/write_bundle.cc PROPERTY HEADER_FILE_ONLY ON)  # bundle/ compiles it.
target_compile_definitions(tensorrt_api PRIVATE $<$<BOOL:${USE_ONNX}>:TENSORRT_USE_ONNX>)
set_property(SOURCE api/model.cc PROPERTY COMPILE_DEFINITIONS $<$<BOOL:${USE_TVM}>:TENSORRT_USE_TVM>)
set_property(SOURCE api/library_info.cc PROPERTY COMPILE_DEFINITIONS
  TENSORRT_VERSION="${PROJECT_VERSION}"
  TENSORRT_HAS_GENERATOR=$<BOOL:${USE_GENERATOR}>
  TENSORRT_HAS_ONNX=$<BOOL:${USE_ONNX}>
  TENSORRT_HAS_OPENCL=$<BOOL:${USE_OPENCL}>
  TENSORRT_HAS_WEBGPU=$<BOOL:${USE_WEBGPU}>
  TENSORRT_HAS_RPC=$<BOOL:${USE_RPC}>
  TENSORRT_HAS_TVM=$<BOOL:${USE_TVM}>
  TENSORRT_HAS_HOST_PTR=$<BOOL:${USE_OPENCL_ENABLE_HOST_PTR}>
  TENSORRT_HAS_LINKED_LOADER=$<BOOL:${USE_OPENCL_LINK_LOADER}>)

if(USE_GENERATOR)
  tensorrt_add_folder(generate EXCEPT sampler.cc)
  target_link_libraries(tensorrt_generate PRIVATE nlohmann_json::nlohmann_json)
endif()

if(USE_RPC)
  tensorrt_add_folder(rpc)
  set_property(SOURCE rpc/model_modules.cc PROPERTY COMPILE_DEFINITIONS
               $<$<BOOL:${USE_TVM}>:TENSORRT_USE_TVM>)
endif()

add_subdirectory(web)
if(TENSORRT_BUILD_CLI)
  add_subdirectory(bundle)
  add_subdirectory(cli)
endif()
