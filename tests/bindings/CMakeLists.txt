# The bindings are installed as users do it, and tested from there.

set(prefix ${PROJECT_BINARY_DIR}/installed)
add_test(NAME bindings-install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
# With this build's settings, ccache has every object.
add_test(NAME bindings-pip COMMAND Python3::Interpreter -m pip install --quiet --no-deps --no-build-isolation
  --upgrade --target ${prefix}/python ${PROJECT_SOURCE_DIR}
  --config-settings cmake.define.LODEMILL_BOOST_MPI=${LODEMILL_BOOST_MPI}
  --config-settings cmake.define.LODEMILL_WERROR=${LODEMILL_WERROR}
  --config-settings cmake.define.CMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
set_tests_properties(bindings-install bindings-pip PROPERTIES FIXTURES_SETUP bindings TIMEOUT 900 COST 300)

foreach(subject IN ITEMS languages c_library python scikit_learn)
  add_test(NAME bindings-${subject} COMMAND Python3::Interpreter -B -m unittest -v test_${subject}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bindings-${subject} PROPERTIES FIXTURES_REQUIRED bindings TIMEOUT 400 COST 50 ENVIRONMENT
    "${environment};${program};LODEMILL_PREFIX=${prefix};PYTHONPATH=${prefix}/python:${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
