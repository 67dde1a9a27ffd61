# A user's project in C and Fortran.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C Fortran)

find_package(MPI REQUIRED)
find_package(lodemill 0.1 REQUIRED COMPONENTS c fortran)
add_executable(forest forest.c)
target_link_libraries(forest PRIVATE lodemill::c)
add_executable(surrogate surrogate.f90)
target_link_libraries(surrogate PRIVATE lodemill::fortran MPI::MPI_Fortran)
