find_package(GTest REQUIRED)

add_custom_target(cpp_tests)
add_subdirectory(fuzz)

# One program for each folder of src/ that has C++ tests, and one for collective I/O.
foreach(layer IN ITEMS base index codec store array format ops api mpi)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_include_directories(${layer}_tests PRIVATE .)
    target_compile_definitions(${layer}_tests PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(${layer}_tests PRIVATE GTest::gmock_main)
    if(layer MATCHES "api|mpi")
      target_link_libraries(${layer}_tests PRIVATE chunkwise_engine)
    else()
      target_link_libraries(${layer}_tests PRIVATE chunkwise_${layer})
    endif()
    add_test(NAME ${layer} COMMAND ${layer}_tests)
    add_dependencies(cpp_tests ${layer}_tests)
  endif()
endforeach()

# These make and delete thousands of small runs, and model the disk themselves.
set_tests_properties(mpi PROPERTIES ENVIRONMENT TMPDIR=/dev/shm TIMEOUT 600)

# The benchmark builds these when it needs them.
add_executable(timed_calls EXCLUDE_FROM_ALL bench/timed_calls.cpp)
target_link_libraries(timed_calls PRIVATE chunkwise::chunkwise chunkwise_options)
add_library(lock_times MODULE EXCLUDE_FROM_ALL bench/lock_times.cpp)
target_link_libraries(lock_times PRIVATE chunkwise_options ${CMAKE_DL_LIBS})
