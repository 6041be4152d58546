# The libraries, the headers, the command, and the CMake and pkg-config packages.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tensorrt)
get_target_property(library_type tensorrt TYPE)

# Exported apart, so that users of the shared library need not have the static one's dependencies.
foreach(library tensorrt tensorrt_static)
  install(TARGETS ${library} EXPORT ${library})
  install(EXPORT ${library} NAMESPACE tensorrt:: FILE ${library}_targets.cmake
          DESTINATION ${package_dir})
endforeach()
if(TENSORRT_BUILD_CLI)
  install(TARGETS tensorrt_cli)
  install(TARGETS tensorrt_bundle EXPORT tensorrt_static)
endif()

if(NOT USE_OPENCL)
  set(without_opencl PATTERN opencl.h EXCLUDE)
endif()
if(NOT USE_RPC)
  set(without_rpc PATTERN rpc.h EXCLUDE)
endif()
install(DIRECTORY include/ TYPE INCLUDE ${without_opencl} ${without_rpc})

set(holds_dlpack FALSE)
if(tensorrt_dlpack_headers)
  set(holds_dlpack TRUE)
  install(DIRECTORY ${tensorrt_dlpack_headers}/dlpack TYPE INCLUDE)
endif()
set(pc_libraries ${tensorrt_system_libraries})
set(holds_fmt TRUE)
if(NOT tensorrt_fmt_headers)
  set(holds_fmt FALSE)
  list(PREPEND pc_libraries fmt)
endif()

configure_package_config_file(cmake/tensorrt-config.cmake.in tensorrt-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(tensorrt-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tensorrt-config.cmake
              ${PROJECT_BINARY_DIR}/tensorrt-config-version.cmake DESTINATION ${package_dir})

# Relative to the .pc file itself, so that the prefix can be chosen at install time.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(USE_OPENCL AND USE_OPENCL_LINK_LOADER)
  list(APPEND pc_libraries OpenCL)
endif()
list(TRANSFORM pc_libraries PREPEND -l)
list(JOIN pc_libraries " " pc_libraries)
configure_file(cmake/tensorrt.pc.in tensorrt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tensorrt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  # NVIDIA's repositories have a package named tensorrt.
  set(CPACK_PACKAGE_NAME tensor-runtime)
  set(CPACK_PACKAGE_CONTACT "The tensorrt developers")
  set(CPACK_PACKAGE_DESCRIPTION "Runs ONNX models on the CPU and on OpenCL devices.")
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")

  find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(DPKG_SHLIBDEPS AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  if(NOT holds_dlpack)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libdlpack-dev)
  endif()
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, ocl-icd-libopencl1, opencl-c-headers")
  include(CPack)
endif()
