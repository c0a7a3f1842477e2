# Without traps, the compiler may convert whole vectors of which some lanes are not wanted.
set_source_files_properties(ops/image/loops.cpp PROPERTIES
  COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math;-Wno-psabi" SKIP_PRECOMPILE_HEADERS ON)
