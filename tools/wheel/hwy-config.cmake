# Debian's Highway, which manylinux.py has put into the toolchain. It suits old systems, whereas
# conda-forge's needs the libgcc_s of GCC 12.
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy SHARED IMPORTED)
  # The last definition keeps the scalar loops that Debian's GCC gets, and so the tests run.
  set_target_properties(hwy::hwy PROPERTIES
    IMPORTED_LOCATION "${WHEEL_FOLDER}/toolchain/lib/libhwy.so.1"
    INTERFACE_COMPILE_DEFINITIONS "HWY_SHARED_DEFINE;HWY_BROKEN_EMU128=1")
endif()
