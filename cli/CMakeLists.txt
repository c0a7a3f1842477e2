find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cli ${sources})
target_link_libraries(cli PRIVATE
  chunkwise::chunkwise chunkwise_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(cli PROPERTIES
  OUTPUT_NAME chunkwise
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
