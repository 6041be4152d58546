# The Python package: in a wheel under pip, and otherwise in <build>/python, for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 3.1 CONFIG QUIET)
if(NOT nanobind_FOUND)
  FetchContent_Declare(nanobind GIT_REPOSITORY https://github.com/wjakob/nanobind.git GIT_TAG v3.1.0)
  FetchContent_MakeAvailable(nanobind)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(tensorrt_python NB_SUPPRESS_WARNINGS NB_DOMAIN tensor_runtime ${sources})
target_include_directories(tensorrt_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tensorrt_python PRIVATE tensorrt_static)
# The library's symbols stay private, so that a process may also load another libtensorrt.
target_link_options(tensorrt_python PRIVATE $<$<PLATFORM_ID:Linux,Android>:LINKER:--exclude-libs,ALL>)
tensorrt_set_warnings(tensorrt_python)

set(package ${PROJECT_BINARY_DIR}/python/tensor_runtime)
set_target_properties(tensorrt_python PROPERTIES OUTPUT_NAME _native
                                                 LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS tensorrt_python DESTINATION tensor_runtime COMPONENT python)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB files CONFIGURE_DEPENDS tensor_runtime/*.py* tensor_runtime/py.typed)
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
