# Gives a cross build its dependencies from the host's packages, with no download and no foreign
# packages. Debian's cross compilers search /usr/include, and these headers suit any processor.
add_library(dlpack::dlpack INTERFACE IMPORTED)
add_library(hwy::hwy INTERFACE IMPORTED)
set(XXHASH_INCLUDE_DIR /usr/include)
set(FETCHCONTENT_SOURCE_DIR_GTEST /usr/src/googletest)

# fmt's inline definitions, compiled once instead of in every file.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/fmt.cc CONTENT "#include <fmt/format.h>\n")
add_library(cross_fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cc)
target_compile_options(cross_fmt PRIVATE -DFMT_HEADER_ONLY -O0 -fkeep-inline-functions -fPIC)
add_library(fmt::fmt INTERFACE IMPORTED)
target_link_libraries(fmt::fmt INTERFACE cross_fmt)
