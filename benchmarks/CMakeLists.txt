lodemill_program(bench-loading loading.cpp)

add_custom_target(lodemill-benchmarks DEPENDS lodemill-cli bench-loading)

find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp)
if(NANOFLANN_INCLUDE_DIR)
  lodemill_program(bench-nanoflann nanoflann.cpp)
  target_include_directories(bench-nanoflann SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
  add_dependencies(lodemill-benchmarks bench-nanoflann)
endif()
