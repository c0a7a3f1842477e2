cmake_minimum_required(VERSION 3.25)
project(chunkwise VERSION 0.1.0 LANGUAGES C CXX)

option(CHUNKWISE_TESTS "Build the C++ tests" OFF)
option(CHUNKWISE_PYTHON "Build the Python module" OFF)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
option(CHUNKWISE_MPI "Give the C interface MPI, and build the examples that need it" ${MPI_FOUND})
option(CHUNKWISE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(chunkwise_options INTERFACE)
# A fused multiply-add would change results that must equal NumPy's bit for bit.
target_compile_options(chunkwise_options INTERFACE
  -Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${CHUNKWISE_WERROR}>:-Werror>)

# Parsing these again for each file would take a quarter of the build's time.
set(common_headers algorithm array atomic cmath condition_variable cstring filesystem functional
  map memory mutex numeric optional set span string unordered_map variant vector fmt/format.h)
list(TRANSFORM common_headers REPLACE "(.+)" "<\\1>")

add_subdirectory(src)
add_subdirectory(c)
add_subdirectory(cli)
if(CHUNKWISE_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(CHUNKWISE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
