# The tests compile bundles with the host's compiler, and run them.
if(NOT TARGET tensorrt_bundle OR CMAKE_CROSSCOMPILING OR WIN32)
  return()
endif()

# It runs the cases that the kernels' suite lists, so it is a part of that program.
target_sources(kernels_test PRIVATE kernels/conformance_test.cc)
target_link_libraries(kernels_test PRIVATE tensorrt::bundle)

if(USE_ONNX)
  tensorrt_add_suite(bundle)
  target_link_libraries(bundle_test PRIVATE tensorrt::bundle)
  set_property(SOURCE bundle_test.cc PROPERTY COMPILE_DEFINITIONS
               TENSORRT_COMMAND="$<TARGET_FILE:tensorrt_cli>")
  add_dependencies(bundle_test tensorrt_cli)
endif()
