foreach(example IN ITEMS tree svm sgd cluster surrogate nettalk som faces own_parts)
  lodemill_program(example-${example} ${example}.cpp)
endforeach()
# These report no speed, and so build in half the time.
foreach(example IN ITEMS tree svm sgd cluster surrogate som own_parts)
  target_compile_options(example-${example} PRIVATE -O1)
endforeach()
