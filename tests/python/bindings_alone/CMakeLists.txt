# The extension module for another Python, on a LIBRARY that has been built already.
cmake_minimum_required(VERSION 3.25)
project(bindings_alone CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
file(GLOB sources CONFIGURE_DEPENDS ${root}/python/bindings/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_compile_features(_core PRIVATE cxx_std_20)
target_include_directories(_core PRIVATE ${root}/include)
target_precompile_headers(_core PRIVATE ${root}/python/bindings/bindings.hpp)
target_link_libraries(_core PRIVATE ${LIBRARY})
