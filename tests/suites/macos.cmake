# A toolchain file for Apple silicon with Zig, which holds Clang, libc++ and the headers of macOS.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER $ENV{ZIG_TOOLS}/cc)
set(CMAKE_CXX_COMPILER $ENV{ZIG_TOOLS}/c++)
set(CMAKE_AR $ENV{ZIG_TOOLS}/ar)
set(CMAKE_RANLIB $ENV{ZIG_TOOLS}/ranlib)
set(CMAKE_INSTALL_NAME_TOOL false)  # Nothing is installed.
