lodemill_program(bench-loading loading.cpp)

add_custom_target(lodemill-benchmarks DEPENDS lodemill-cli bench-loading)
