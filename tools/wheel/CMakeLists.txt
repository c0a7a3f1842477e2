# Stands in for the project when `./dev wheel` packs what the folder BUILT already holds.
cmake_minimum_required(VERSION 3.25)
project(chunkwise_built NONE)

add_custom_target(cli)
add_custom_target(python_module)
install(SCRIPT ${BUILT}/cmake_install.cmake COMPONENT python)
