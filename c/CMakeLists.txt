# The C interface. It is a library of its own, since it alone links MPI.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(chunkwise_c SHARED arrays.cpp boundary.cpp collective.cpp open_teams.cpp options.cpp)
add_library(chunkwise::c ALIAS chunkwise_c)
target_link_libraries(chunkwise_c
  PUBLIC chunkwise::chunkwise
  PRIVATE chunkwise_options fmt::fmt nlohmann_json::nlohmann_json)

if(CHUNKWISE_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  target_sources(chunkwise_c PRIVATE mpi_present.cpp)
  target_link_libraries(chunkwise_c PRIVATE MPI::MPI_CXX)
else()
  target_sources(chunkwise_c PRIVATE mpi_absent.cpp)
endif()
