# conda-forge's compiler and libraries, which manylinux.py has put beside the build folder.
get_filename_component(wheel_folder "${CMAKE_BINARY_DIR}" DIRECTORY)
set(WHEEL_FOLDER "${wheel_folder}" CACHE PATH "The folder that holds the toolchain")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WHEEL_FOLDER)
set(toolchain "${WHEEL_FOLDER}/toolchain")

set(CMAKE_C_COMPILER "${toolchain}/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${toolchain}/bin/x86_64-conda-linux-gnu-g++")
# Warnings are left to the ordinary build.
set(CMAKE_C_FLAGS_INIT "-w -isystem \"${toolchain}/include\"")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
# The first folder has the C++ runtime of an old system, in place of the compiler's own.
string(JOIN " " CMAKE_EXE_LINKER_FLAGS_INIT "-L\"${WHEEL_FOLDER}/runtime\"" "-L\"${toolchain}/lib\""
  "-Wl,-rpath,\"${toolchain}/lib\",-rpath-link,\"${toolchain}/lib\"" -Wl,--exclude-libs,ALL -pthread)
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")

# This machine's own libraries are not seen.
set(CMAKE_PREFIX_PATH "${toolchain}")
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(ENV{PKG_CONFIG_LIBDIR} "${toolchain}/lib/pkgconfig")
unset(ENV{PKG_CONFIG_PATH})
set(HDF5_ROOT "${toolchain}")
set(LLVM_DIR "${toolchain}/lib/cmake/llvm" CACHE PATH "")
set(hwy_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "")
