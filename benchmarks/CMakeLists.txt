lodemill_program(bench-loading loading.cpp)

add_custom_target(lodemill-benchmarks DEPENDS lodemill-cli bench-loading)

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
