find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(cli ${sources})
target_link_libraries(cli PRIVATE
  chunkwise::chunkwise chunkwise_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

find_path(STB_INCLUDE_DIR stb_truetype.h PATH_SUFFIXES stb REQUIRED)
find_file(CHUNKWISE_FONT DejaVuSans.ttf REQUIRED PATHS /usr/share/fonts
  PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu truetype TTF
  DOC "The TrueType font of plots, which goes into the command")
set_source_files_properties(plot/canvas.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${STB_INCLUDE_DIR}"
  COMPILE_DEFINITIONS CHUNKWISE_FONT="${CHUNKWISE_FONT}")

set_target_properties(cli PROPERTIES
  OUTPUT_NAME chunkwise
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
