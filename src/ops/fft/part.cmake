# Debian 12 has no package of pocketfft's own, but ships its one header in gemmi-dev.
find_path(POCKETFFT_INCLUDE_DIR pocketfft_hdronly.h PATH_SUFFIXES gemmi/third_party REQUIRED)
set_source_files_properties(ops/fft/loops.cpp PROPERTIES
  COMPILE_OPTIONS "-idirafter;${POCKETFFT_INCLUDE_DIR};-Wno-psabi" SKIP_PRECOMPILE_HEADERS ON)
