# lodemill::compiled: the entry points, built once and optimised whatever the build type. It is a
# shared library that binds its own functions, so a program's copies of inline ones, which may be
# unoptimised or assume that there are no NaNs, never replace them.

file(GLOB sources ${PROJECT_SOURCE_DIR}/src/*.cpp)
add_library(lodemill-objects OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(lodemill-objects PUBLIC lodemill::lodemill 
  $<TARGET_NAME_IF_EXISTS:lodemill-compression> $<TARGET_NAME_IF_EXISTS:lodemill-onnx>)
target_compile_definitions(lodemill-objects PUBLIC LODEMILL_COMPILED PRIVATE NDEBUG)
target_compile_options(lodemill-objects PRIVATE -O2 -fno-fast-math -fno-semantic-interposition)
set_target_properties(lodemill-objects PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)

add_library(lodemill-compiled SHARED)
add_library(lodemill::compiled ALIAS lodemill-compiled)
target_link_libraries(lodemill-compiled
  PRIVATE $<BUILD_INTERFACE:lodemill-objects> INTERFACE MPI::MPI_CXX Boost::headers Eigen3::Eigen)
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

# For pkg-config, with paths that follow the installation when it is moved.
file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(eigen_includes Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
set(pc_flags ${MPI_CXX_INCLUDE_DIRS} ${Boost_INCLUDE_DIRS} ${eigen_includes})
list(REMOVE_ITEM pc_flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM pc_flags PREPEND "-isystem ")
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
string(JOIN " " pc_flags ${pc_flags} ${mpi_definitions})
string(JOIN " " pc_libraries ${MPI_CXX_LINK_FLAGS} ${MPI_CXX_LIBRARIES})
configure_file(cmake/lodemill.pc.in lodemill.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lodemill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
