include(CMakePackageConfigHelpers)

configure_file(cmake/lodemill-config.cmake.in lodemill-config.cmake @ONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lodemill-config-version.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/lodemill TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lodemill)
install(FILES
  ${PROJECT_BINARY_DIR}/lodemill-config.cmake
  ${PROJECT_BINARY_DIR}/lodemill-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/lodemill)
