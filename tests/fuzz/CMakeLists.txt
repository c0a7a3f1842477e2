add_library(fuzz_targets OBJECT expression.cpp pack.cpp stored.cpp)
target_include_directories(fuzz_targets PRIVATE ..)
target_link_libraries(fuzz_targets PRIVATE chunkwise_cluster)

add_executable(fuzz_tests seeded_test.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets chunkwise_engine GTest::gtest_main)
add_test(NAME fuzz COMMAND fuzz_tests)
add_dependencies(cpp_tests fuzz_tests)

# Only clang has libFuzzer.
add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets chunkwise_engine)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
