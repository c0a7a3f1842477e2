find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(python_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(python_core PRIVATE chunkwise::chunkwise chunkwise_options)
set_target_properties(python_core PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/site/chunkwise)

set(package ${CMAKE_CURRENT_BINARY_DIR}/site/chunkwise)
set(operations ${package}/_arrays/operations.py ${package}/fft.py ${package}/linalg.py
  ${package}/ndimage.py)
add_custom_command(OUTPUT ${operations} DEPENDS python_core chunkwise write_operations.py
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_operations.py ${package})

add_custom_target(python_sources
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/link_package.py site)
nanobind_add_stub(python_stub MODULE _core OUTPUT site/chunkwise/_core.pyi PYTHON_PATH site/chunkwise
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS python_core python_sources)

# Makes the folder site/ hold the whole package, ready for Python's path.
add_custom_target(python_module ALL DEPENDS ${operations} python_stub)

# The header for block functions in C, which `get_include` finds beside the module.
set(c_header ${PROJECT_SOURCE_DIR}/include/chunkwise/block_function.h)
configure_file(${c_header} site/chunkwise/include/chunkwise/block_function.h COPYONLY)
