include(CMakePackageConfigHelpers)

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_DATADIR}/cmake/lodemill ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(cmake/lodemill-config.cmake.in lodemill-config.cmake @ONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lodemill-config-version.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/lodemill TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lodemill)
install(FILES
  ${PROJECT_BINARY_DIR}/lodemill-config.cmake
  ${PROJECT_BINARY_DIR}/lodemill-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/lodemill)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON)  # Or packaging would build the tests.
  set(CPACK_GENERATOR TGZ)
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
