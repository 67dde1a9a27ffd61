lodemill_program(bench-loading loading.cpp)
lodemill_program(bench-plans plans.cpp)
lodemill_program(bench-native native.cpp)
add_executable(bench-portable native.cpp)
target_link_libraries(bench-portable PRIVATE lodemill::lodemill)

add_custom_target(lodemill-benchmarks DEPENDS
  lodemill-cli bench-loading bench-plans bench-native bench-portable)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compiler.txt
  "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp)
if(NANOFLANN_INCLUDE_DIR)
  lodemill_program(bench-nanoflann nanoflann.cpp)
  target_include_directories(bench-nanoflann SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
  add_dependencies(lodemill-benchmarks bench-nanoflann)
endif()

find_library(FANN_LIBRARY floatfann)
if(FANN_LIBRARY)
  lodemill_program(bench-nettalk nettalk.cpp)
  target_link_libraries(bench-nettalk PRIVATE ${FANN_LIBRARY})
  add_dependencies(lodemill-benchmarks bench-nettalk)
endif()
