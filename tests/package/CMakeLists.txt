# An app that uses the library, built by check.sh outside the checkout.
cmake_minimum_required(VERSION 3.22...4.0)
project(app CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

if(TENSORRT_SOURCE)
  add_subdirectory(${TENSORRT_SOURCE} tensorrt)
elseif(FETCHCONTENT_SOURCE_DIR_TENSORRT)
  include(FetchContent)
  FetchContent_Declare(tensorrt URL tensorrt.tar.gz)
  FetchContent_MakeAvailable(tensorrt)
else()
  find_package(tensorrt CONFIG REQUIRED)
endif()

add_executable(app_shared app.cc)
target_link_libraries(app_shared PRIVATE tensorrt::tensorrt)
add_executable(app_static app.cc)
target_link_libraries(app_static PRIVATE tensorrt::tensorrt_static)
