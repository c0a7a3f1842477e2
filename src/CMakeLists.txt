find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each folder is one static library, and may use only those before it.
set(layers base index codec store array format graph jit exec api)

foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_library(chunkwise_${layer} STATIC ${sources})
  target_include_directories(chunkwise_${layer} PUBLIC . ../include)
  target_link_libraries(chunkwise_${layer} PUBLIC chunkwise_options fmt::fmt)
  include(${layer}/layer.cmake)
endforeach()
