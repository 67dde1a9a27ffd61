foreach(example IN ITEMS tree svm sgd cluster surrogate nettalk)
  lodemill_program(example-${example} ${example}.cpp)
endforeach()

find_package(CLI11 2.1 REQUIRED)
lodemill_program(lodemill-cli cli/main.cpp cli/job.cpp cli/tree.cpp cli/linear.cpp cli/cluster.cpp
  cli/bp.cpp)
target_link_libraries(lodemill-cli PRIVATE CLI11::CLI11)
target_compile_definitions(lodemill-cli PRIVATE LODEMILL_VERSION="${PROJECT_VERSION}")
set_target_properties(lodemill-cli PROPERTIES OUTPUT_NAME lodemill)
install(TARGETS lodemill-cli OPTIONAL)
