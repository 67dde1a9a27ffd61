add_library(lodemill-fortran SHARED lodemill_interfaces.f90 lodemill_handles.f90 lodemill.f90)
add_library(lodemill::fortran ALIAS lodemill-fortran)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set_target_properties(lodemill-fortran PROPERTIES OUTPUT_NAME lodemill_fortran EXPORT_NAME fortran
  SOVERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN Fortran_MODULE_DIRECTORY ${modules})
target_link_libraries(lodemill-fortran PRIVATE $<BUILD_INTERFACE:lodemill-c>)
target_compile_options(lodemill-fortran PRIVATE -O2)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  target_link_libraries(lodemill-fortran PRIVATE $<BUILD_INTERFACE:lodemill-own-flags>)
  target_compile_options(lodemill-fortran PRIVATE -std=f2008 -fstack-arrays -fno-semantic-interposition)
endif()
target_include_directories(lodemill-fortran INTERFACE
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/lodemill-fortran>)

install(TARGETS lodemill-fortran EXPORT lodemill-fortran OPTIONAL)
install(EXPORT lodemill-fortran NAMESPACE lodemill:: DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/lodemill)
install(DIRECTORY ${modules}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lodemill-fortran OPTIONAL)

file(RELATIVE_PATH from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(mpi_modules ${MPI_Fortran_INCLUDE_DIRS})
list(TRANSFORM mpi_modules PREPEND -I)
lodemill_pkg_config(lodemill-fortran lodemill_fortran FLAGS "-I\${libdir}/${from_libraries}/lodemill-fortran" ${mpi_modules}
  LIBRARIES ${MPI_Fortran_LINK_FLAGS} ${MPI_Fortran_LIBRARIES})
