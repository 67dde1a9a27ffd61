# lodemill::compiled: the entry points, built once and optimised whatever the build type. It is a
# shared library that binds its own functions, so a program's copies of inline ones, which may be
# unoptimised or assume that there are no NaNs, never replace them.

function(lodemill_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:lodemill-own-flags>)
  target_compile_definitions(${name} PUBLIC LODEMILL_COMPILED PRIVATE NDEBUG)
  target_compile_options(${name} PRIVATE -O2 -fno-fast-math -fno-semantic-interposition)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Writes and installs a file for pkg-config, with paths that follow the installation when it is moved.
function(lodemill_pkg_config name library)
  cmake_parse_arguments(pc "" "" "FLAGS;SYSTEM_INCLUDES;LIBRARIES" ${ARGN})
  file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(REMOVE_ITEM pc_SYSTEM_INCLUDES "" ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM pc_SYSTEM_INCLUDES PREPEND "-isystem ")
  string(JOIN " " pc_flags ${pc_FLAGS} ${pc_SYSTEM_INCLUDES})
  string(JOIN " " pc_libraries ${pc_LIBRARIES})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/lodemill.pc.in ${PROJECT_BINARY_DIR}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/models/*.cpp)
lodemill_objects(lodemill-model-objects ${sources})
target_link_libraries(lodemill-model-objects PUBLIC lodemill::models
  $<TARGET_NAME_IF_EXISTS:lodemill-onnx> $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
if(NOT LODEMILL_MPI)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
lodemill_objects(lodemill-objects ${sources})
target_link_libraries(lodemill-objects PUBLIC lodemill::lodemill
  $<TARGET_NAME_IF_EXISTS:lodemill-compression> $<TARGET_NAME_IF_EXISTS:lodemill-hdf5>)

add_library(lodemill-compiled SHARED)
add_library(lodemill::compiled ALIAS lodemill-compiled)
target_link_libraries(lodemill-compiled
  PRIVATE $<BUILD_INTERFACE:lodemill-objects> $<BUILD_INTERFACE:lodemill-model-objects>
  INTERFACE MPI::MPI_CXX Boost::headers Eigen3::Eigen)
target_compile_definitions(lodemill-compiled INTERFACE LODEMILL_COMPILED)
target_compile_features(lodemill-compiled INTERFACE cxx_std_20)
target_include_directories(lodemill-compiled INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(lodemill-compiled PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(lodemill-compiled PROPERTIES OUTPUT_NAME lodemill EXPORT_NAME compiled
  SOVERSION ${PROJECT_VERSION} INSTALL_RPATH_USE_LINK_PATH ON
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>)
install(TARGETS lodemill-compiled EXPORT lodemill-compiled OPTIONAL)
install(EXPORT lodemill-compiled NAMESPACE lodemill:: DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/lodemill)

get_target_property(eigen_includes Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
lodemill_pkg_config(lodemill lodemill FLAGS -DLODEMILL_COMPILED ${mpi_definitions}
  SYSTEM_INCLUDES ${MPI_CXX_INCLUDE_DIRS} ${Boost_INCLUDE_DIRS} ${eigen_includes}
  LIBRARIES ${MPI_CXX_LINK_FLAGS} ${MPI_CXX_LIBRARIES})
