lodemill_program(bench-groups groups.cpp)
lodemill_program(bench-predict predict.cpp)
lodemill_program(bench-ensembles ensembles.cpp)
lodemill_program(bench-fit fit.cpp)
lodemill_program(bench-loading loading.cpp)
lodemill_program(bench-plans plans.cpp)
# One program three ways: as users build it, for this processor, and on the compiled library.
foreach(name IN ITEMS portable native)
  add_executable(bench-${name} native.cpp)
  target_link_libraries(bench-${name} PRIVATE lodemill::lodemill)
  target_compile_options(bench-${name} PRIVATE -O2)
endforeach()
target_compile_options(bench-native PRIVATE -march=native)
lodemill_program(bench-debug native.cpp)
target_compile_options(bench-debug PRIVATE -O0)

add_custom_target(lodemill-benchmarks DEPENDS
  lodemill-cli bench-ensembles bench-fit bench-groups bench-predict bench-loading bench-plans bench-native bench-portable bench-debug)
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
