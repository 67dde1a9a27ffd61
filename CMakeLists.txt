cmake_minimum_required(VERSION 3.22)
project(lodemill VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Classical machine learning inside MPI programs")

option(LODEMILL_MPI "Provide lodemill::lodemill; without MPI there is only lodemill::models" ON)
option(LODEMILL_OPENMP "Use threads, if the compiler has OpenMP" ON)
option(LODEMILL_PROGRAMS "Build the command line and the examples" ${PROJECT_IS_TOP_LEVEL})
option(LODEMILL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LODEMILL_NATIVE "Build the project's own programs for this processor" ON)
option(LODEMILL_WERROR "Make warnings errors in the project's own programs" ON)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/install.cmake)

if(LODEMILL_MPI AND (LODEMILL_PROGRAMS OR LODEMILL_TESTS))
  include(cmake/own_programs.cmake)
  add_subdirectory(examples)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
  if(LODEMILL_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
