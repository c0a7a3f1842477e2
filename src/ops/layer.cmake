include(ops/fft/part.cmake)
include(ops/image/part.cmake)

# CPUs that have SSSE3 but not SSE4 are too few to be worth a copy of each vector loop.
target_compile_definitions(chunkwise_ops PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
target_include_directories(chunkwise_ops SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})

# OpenBLAS is linked statically and hidden, so that its settings are not those of NumPy's BLAS. Our
# copy of the archive gets them from linalg/gemm_blas.cpp instead of from the environment. Its
# LAPACK gets its one function of Fortran's runtime from linalg/lapack.cpp.
pkg_check_modules(openblas REQUIRED openblas)
find_library(OPENBLAS_ARCHIVE libopenblas.a HINTS ${openblas_LIBRARY_DIRS} REQUIRED)
set(own_openblas ${CMAKE_CURRENT_BINARY_DIR}/libchunkwise_openblas.a)
add_custom_command(OUTPUT ${own_openblas} DEPENDS ${OPENBLAS_ARCHIVE}
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym getenv=chunkwise_blas_getenv
          --redefine-sym _gfortran_concat_string=chunkwise_blas_concatenate
          ${OPENBLAS_ARCHIVE} ${own_openblas})
target_sources(chunkwise_ops PRIVATE ${own_openblas})
target_include_directories(chunkwise_ops SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})
target_link_libraries(chunkwise_ops PRIVATE ${own_openblas})
set_source_files_properties(ops/linalg/lane_triangles.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(ops/linalg/gemm_loops.cpp ops/sort/ordering.cpp
  PROPERTIES COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)
