foreach(example IN ITEMS tree forest svm sgd cluster halos surrogate nettalk som faces own_parts)
  lodemill_program(example-${example} ${example}.cpp)
endforeach()
target_link_libraries(example-cluster PRIVATE Boost::mpi)
