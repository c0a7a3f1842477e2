add_executable(example_wind wind.cpp)
target_link_libraries(example_wind PRIVATE chunkwise::chunkwise chunkwise_options)
