set_source_files_properties(dataset/pyramid/halving.cpp
  PROPERTIES COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)
