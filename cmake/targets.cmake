# The library's targets. None forces an architecture flag on its users.

function(lodemill_library name)
  add_library(lodemill-${name} INTERFACE)
  add_library(lodemill::${name} ALIAS lodemill-${name})
  set_target_properties(lodemill-${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(lodemill-${name} INTERFACE ${ARGN})
  install(TARGETS lodemill-${name} EXPORT lodemill-${name})
  install(EXPORT lodemill-${name} NAMESPACE lodemill::
    DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/lodemill)
endfunction()

find_package(nlohmann_json 3.10 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
lodemill_library(models nlohmann_json::nlohmann_json Eigen3::Eigen)
target_compile_features(lodemill-models INTERFACE cxx_std_20)
target_include_directories(lodemill-models INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(PROTOZERO_INCLUDE_DIR)
  lodemill_library(onnx lodemill::models)
  target_include_directories(lodemill-onnx SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR})
  target_compile_definitions(lodemill-onnx INTERFACE LODEMILL_ONNX)
endif()

if(LODEMILL_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS mpi serialization)
  find_package(Threads REQUIRED)
  find_package(Iconv REQUIRED)
  lodemill_library(lodemill
    lodemill::models Boost::mpi Boost::serialization MPI::MPI_CXX Threads::Threads Iconv::Iconv)

  if(LODEMILL_OPENMP)
    find_package(OpenMP COMPONENTS CXX)
  endif()
  if(OpenMP_CXX_FOUND)
    target_link_libraries(lodemill-lodemill INTERFACE OpenMP::OpenMP_CXX)
  endif()

  find_package(ZLIB QUIET)
  find_package(BZip2 QUIET)
  find_package(LibLZMA QUIET)
  if(ZLIB_FOUND AND BZIP2_FOUND AND LIBLZMA_FOUND)
    lodemill_library(compression lodemill::lodemill ZLIB::ZLIB BZip2::BZip2 LibLZMA::LibLZMA)
    target_compile_definitions(lodemill-compression INTERFACE LODEMILL_COMPRESSION)
  endif()

  if(LODEMILL_OPENCL)
    find_package(OpenCL 1.2 QUIET)
  endif()
  if(LODEMILL_OPENCL AND OpenCL_FOUND AND EXISTS ${OpenCL_INCLUDE_DIR}/CL/opencl.hpp)
    lodemill_library(opencl lodemill::lodemill OpenCL::OpenCL)
    target_compile_definitions(lodemill-opencl INTERFACE LODEMILL_OPENCL)
  endif()
endif()
