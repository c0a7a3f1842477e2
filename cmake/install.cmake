# What `cmake --install` puts in place: the CMake package, or with `--component python` the part of
# the Python package that is built.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Before 1.0, each minor version may change the binary interface.
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/chunkwise)
set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)

# All paths are relative to the file that holds them, so the installed tree can be moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set_target_properties(chunkwise chunkwise_c PROPERTIES SOVERSION ${abi_version})
set_target_properties(chunkwise chunkwise_c cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(chunkwise_c PROPERTIES EXPORT_NAME c INSTALL_RPATH $ORIGIN)
set_target_properties(cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})

install(TARGETS chunkwise chunkwise_c EXPORT chunkwise
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cli)
install(DIRECTORY include/chunkwise TYPE INCLUDE)
# A compiled Fortran module suits one compiler only, so programs compile this one themselves.
install(FILES c/chunkwise.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/chunkwise)
install(FILES LICENSE TYPE DOC)

install(EXPORT chunkwise NAMESPACE chunkwise:: FILE chunkwise-targets.cmake
  DESTINATION ${package_folder})
configure_package_config_file(cmake/chunkwise-config.cmake.in chunkwise-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR
  NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(chunkwise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/chunkwise-config.cmake
  ${PROJECT_BINARY_DIR}/chunkwise-config-version.cmake DESTINATION ${package_folder})

function(install_pkgconfig name libraries description)
  configure_file(cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkgconfig(chunkwise -lchunkwise "Computing on compressed N-dimensional arrays, in C++20")
install_pkgconfig(chunkwise-c -lchunkwise_c "The interface of chunkwise for C and Fortran")

if(CHUNKWISE_PYTHON)
  set(for_python COMPONENT python EXCLUDE_FROM_ALL)
  set_target_properties(python_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS python_core LIBRARY DESTINATION chunkwise ${for_python})
  install(FILES ${PROJECT_BINARY_DIR}/python/site/chunkwise/_arrays/operations.py
    DESTINATION chunkwise/_arrays ${for_python})
  install(FILES ${PROJECT_BINARY_DIR}/python/site/chunkwise/_core.pyi
    ${PROJECT_BINARY_DIR}/python/site/chunkwise/fft.py
    ${PROJECT_BINARY_DIR}/python/site/chunkwise/linalg.py
    ${PROJECT_BINARY_DIR}/python/site/chunkwise/ndimage.py
    DESTINATION chunkwise ${for_python})
  install(TARGETS chunkwise
    LIBRARY DESTINATION chunkwise/${CMAKE_INSTALL_LIBDIR} ${for_python} NAMELINK_SKIP)
  install(TARGETS cli RUNTIME DESTINATION chunkwise/bin ${for_python})
  install(FILES include/chunkwise/block_function.h
    DESTINATION chunkwise/include/chunkwise ${for_python})
  install(FILES python/_chunkwise_command.py DESTINATION . ${for_python})
endif()
