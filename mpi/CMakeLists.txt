# Collective I/O. It lies on top of all layers of src/, goes into the same library, and links no MPI.
# Its inline namespace keeps the linker from taking its types for those of the same name in src/.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(chunkwise_mpi STATIC ${sources})
target_precompile_headers(chunkwise_mpi REUSE_FROM chunkwise_base)
target_include_directories(chunkwise_mpi PUBLIC .)
target_link_libraries(chunkwise_mpi PUBLIC chunkwise_cluster)

target_sources(chunkwise PRIVATE $<TARGET_OBJECTS:chunkwise_mpi>)
