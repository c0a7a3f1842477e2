# The extension module for Python 3.12 and later, on a LIBRARY that has been built already.
# nanobind_DIR names nanobind's folder for CMake, which may belong to any Python.
cmake_minimum_required(VERSION 3.25)
project(stable_abi CXX)

find_package(Python 3.12 EXACT REQUIRED COMPONENTS Interpreter Development.Module)
# nanobind asks for this target, which CMake has from 3.26 on. On Linux the two are the same.
add_library(Python::SABIModule ALIAS Python::Module)
find_package(nanobind CONFIG REQUIRED)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
file(GLOB sources CONFIGURE_DEPENDS ${root}/python/bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
target_compile_features(_core PRIVATE cxx_std_20)
target_include_directories(_core PRIVATE ${root}/include)
target_precompile_headers(_core PRIVATE ${root}/python/bindings/bindings.hpp)
target_link_libraries(_core PRIVATE ${LIBRARY})
