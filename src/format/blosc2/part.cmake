option(CHUNKWISE_BLOSC2 "Read and write Blosc2" ON)

file(GLOB blosc2_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
if(NOT CHUNKWISE_BLOSC2)
  list(REMOVE_ITEM blosc2_sources ${CMAKE_CURRENT_LIST_DIR}/absent.cpp)
  set_source_files_properties(${blosc2_sources} PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/absent.cpp PROPERTIES HEADER_FILE_ONLY ON)

# Python's blosc2 package holds C-Blosc2 too, and is a prefix like any other.
find_package(Python COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "from importlib.util import find_spec; print(*find_spec('blosc2').submodule_search_locations)"
  OUTPUT_VARIABLE blosc2_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
list(APPEND CMAKE_PREFIX_PATH ${blosc2_package})
pkg_check_modules(blosc2 REQUIRED blosc2>=3.10)
target_include_directories(chunkwise_format SYSTEM PRIVATE ${blosc2_INCLUDE_DIRS})
find_library(BLOSC2_LIBRARY NAMES libblosc2.a blosc2 HINTS ${blosc2_LIBRARY_DIRS} REQUIRED)
if(NOT BLOSC2_LIBRARY MATCHES "[.]a$")
  target_link_libraries(chunkwise_format PRIVATE ${BLOSC2_LIBRARY})
  return()
endif()

# The archive has its own zstd, LZ4, zlib and ZFP, which must not stand in for those that the other
# codecs use. So it becomes one object, in which only Blosc2's own names can be seen.
set(sealed ${CMAKE_CURRENT_BINARY_DIR}/c_blosc2.o)
add_custom_command(OUTPUT ${sealed} DEPENDS ${BLOSC2_LIBRARY} VERBATIM
  COMMAND ${CMAKE_LINKER} -r --whole-archive ${BLOSC2_LIBRARY} -o ${sealed}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=blosc2_* ${sealed})
add_library(chunkwise_c_blosc2 STATIC ${sealed})
set_target_properties(chunkwise_c_blosc2 PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(chunkwise_format PRIVATE chunkwise_c_blosc2 ${CMAKE_DL_LIBS})
