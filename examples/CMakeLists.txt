foreach(name IN ITEMS ripples wind)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE chunkwise::chunkwise chunkwise_options)
endforeach()
