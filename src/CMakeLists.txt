find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each folder is one static library, and may use only those before it.
set(layers base index codec store array format graph jit runtime plan api ops lang serial dataset
  cluster)

# Parsing headers again for each file would take much of the build's time. Four layers precompile
# the common headers and those that most of their files use. Each other layer reuses what one of
# those has, by default base. Every file still includes what it uses, since clang-tidy has none.
# A precompiled header costs time in each file that does not need it, because GCC instantiates the
# templates that its inline functions use once for every file.
set(base_precompiles <chrono> <deque> <thread> <unordered_set>)
set(format_precompiles ${base_precompiles} <future> <ranges> <nlohmann/json.hpp> <base/fail.hpp>
  <codec/json.hpp> <format/location.hpp> <format/stored.hpp>)
set(runtime_precompiles ${base_precompiles} <base/fail.hpp> <runtime/plan.hpp>)
set(api_precompiles ${runtime_precompiles} <complex> <numbers> <api/state.hpp> <base/dtypes.hpp>
  <chunkwise/catalogue.hpp> <plan/algorithm.hpp>)
set(plan_reuses runtime)
set(ops_reuses api)
set(serial_reuses api)
# By default CMake marks precompiled headers as the system's, which hides the warnings about ours.
set(CMAKE_PCH_PROLOGUE "")

# GCC collects its garbage from 128 MB on, and each time walks all of the precompiled header. With
# 512 MB most files need no collection.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  target_compile_options(chunkwise_options INTERFACE --param=ggc-min-heapsize=524288)
endif()

foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_library(chunkwise_${layer} STATIC ${sources})
  target_include_directories(chunkwise_${layer} PUBLIC . ../include)
  target_link_libraries(chunkwise_${layer} PUBLIC chunkwise_options fmt::fmt)
  if(previous)
    target_link_libraries(chunkwise_${layer} PUBLIC chunkwise_${previous})
  endif()
  if(${layer}_precompiles)
    target_precompile_headers(chunkwise_${layer} PRIVATE ${common_headers} ${${layer}_precompiles})
  elseif(${layer}_reuses)
    target_precompile_headers(chunkwise_${layer} REUSE_FROM chunkwise_${${layer}_reuses})
  else()
    target_precompile_headers(chunkwise_${layer} REUSE_FROM chunkwise_base)
  endif()
  include(${layer}/layer.cmake OPTIONAL)
  set(previous ${layer})
endforeach()

# The public API is spread over the layers, so all of each goes in. Nothing else is exported: in
# particular not LLVM, of which Numba may bring another version into the process.
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:chunkwise_\\1>" OUTPUT_VARIABLE objects)
add_library(chunkwise_engine INTERFACE)
target_sources(chunkwise_engine INTERFACE ${objects})
target_link_libraries(chunkwise_engine INTERFACE chunkwise_${previous})
add_library(chunkwise SHARED)
add_library(chunkwise::chunkwise ALIAS chunkwise)
target_link_libraries(chunkwise PRIVATE chunkwise_engine)
target_link_options(chunkwise PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(chunkwise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(chunkwise PUBLIC cxx_std_20)
