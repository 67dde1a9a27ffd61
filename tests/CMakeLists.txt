find_package(Catch2 QUIET)
find_package(Python3 QUIET COMPONENTS Interpreter)
if(NOT Catch2_FOUND OR NOT Python3_FOUND)
  message(WARNING "The tests are left out: they need Catch2 and Python 3. tests/run installs both.")
  return()
endif()

lodemill_program(lodemill-tests support/catch_main.cpp support/allocations.cpp)
target_include_directories(lodemill-tests PRIVATE .)
add_library(lodemill-mpi-faults SHARED support/mpi_faults.cpp)
target_compile_features(lodemill-mpi-faults PRIVATE cxx_std_20)
target_link_libraries(lodemill-mpi-faults PRIVATE MPI::MPI_CXX lodemill-own-flags)
target_link_libraries(lodemill-tests PRIVATE lodemill-mpi-faults Catch2::Catch2)
target_compile_options(lodemill-tests PRIVATE -O1)
target_compile_definitions(lodemill-tests PRIVATE _GLIBCXX_ASSERTIONS CATCH_CONFIG_FAST_COMPILE)
set_source_files_properties(support/catch_main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# libFuzzer brings the fuzzer's main function.
set(sanitized lodemill-tests)
if(LODEMILL_SANITIZE MATCHES fuzzer)
  lodemill_program(lodemill-fuzzer fuzz/fuzzer.cpp)
  set(sanitized lodemill-fuzzer)
endif()
if(LODEMILL_SANITIZE)
  # Boost.MPI takes the address of a null reference, and its library has no type information to check.
  target_compile_options(${sanitized} PRIVATE -O1 -fsanitize=${LODEMILL_SANITIZE} -fno-sanitize=null,vptr -fno-sanitize-recover=all)
  target_link_options(${sanitized} PRIVATE -fsanitize=${LODEMILL_SANITIZE})
  if(LODEMILL_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # The static runtime's operator new would clash with the tests' own.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir
      OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_options(${sanitized} PRIVATE -shared-libsan LINKER:-rpath,${runtime})
  endif()
endif()

# Each translation unit pays for the library's dependencies, so folders are compiled together.
set_target_properties(lodemill-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(test_unit name)
  list(TRANSFORM ARGN APPEND "/*_test.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(lodemill-tests PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
endfunction()
test_unit(first core data parallel policy io tree som)
test_unit(second linear cluster bp guarantees)
if(TARGET lodemill-opencl)
  test_unit(second opencl)
  target_link_libraries(lodemill-tests PRIVATE lodemill::opencl)
endif()

# Open MPI's settings, which others ignore: more ranks than cores, also as root.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive
  ASAN_OPTIONS=detect_leaks=0)  # MPI and the OpenCL driver keep memory to the end.

# One rank runs every test, more ranks those tagged [mpi], and six those that want a 3 x 2 grid.
# A hang is a failure.
function(ranks_test ranks)
  add_test(NAME ranks-${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:lodemill-tests> ${ARGN})
  set_tests_properties(ranks-${ranks} PROPERTIES PROCESSORS ${ranks} TIMEOUT 400 ENVIRONMENT "${environment}")
endfunction()
ranks_test(1)
foreach(ranks IN ITEMS 2 3 4 7)
  ranks_test(${ranks} [mpi] --abort)
endforeach()
ranks_test(6 [grids] --abort)

# Packets must not depend on shared memory.
add_test(NAME packets-over-tcp COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
  $<TARGET_FILE:lodemill-tests> [packets],[devices] --abort)
set_tests_properties(packets-over-tcp PROPERTIES TIMEOUT 240 ENVIRONMENT
  "${environment};OMPI_MCA_pml=ob1;OMPI_MCA_btl=tcp,self;OMPI_MCA_btl_tcp_if_include=lo")

function(example_test name expected)
  add_test(NAME example-${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
    $<TARGET_FILE:example-${name}> ${ARGN})
  set_tests_properties(example-${name} PROPERTIES TIMEOUT 60 ENVIRONMENT "${environment}"
    PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tiny.svm "1 1:1\n-1 2:1\n")
example_test(tree "speed 1.5: free")
example_test(svm "Accuracy: 1\n" tiny.svm tiny.svm)
add_test(NAME example-error COMMAND example-svm absent.svm absent.svm)
set_tests_properties(example-error PROPERTIES TIMEOUT 60 ENVIRONMENT "${environment}"
  PASS_REGULAR_EXPRESSION "absent.svm: No such file")
example_test(own_parts "Accuracy: 1\nAccuracy: 1\n" tiny.svm)
example_test(cluster "Step 12: 5 halos")
example_test(surrogate "R squared 0.99")
example_test(som "A colour is 0.0[5-9]")
example_test(sgd "stale: accuracy 0.98")

set(program LODEMILL=$<TARGET_FILE:lodemill-cli> LODEMILL_EXAMPLES=$<TARGET_FILE_DIR:example-nettalk>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks LODEMILL_FAULTS=$<TARGET_FILE:lodemill-mpi-faults>
  "LODEMILL_LAUNCHER=${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}")
set(subjects program tree linear cluster bp som guarantees launch outputs inputs stored real_data)
if(TARGET lodemill-opencl)
  list(APPEND subjects devices)
endif()
foreach(subject IN LISTS subjects)
  add_test(NAME cli-${subject} COMMAND Python3::Interpreter -B -m unittest -v test_${subject}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli-${subject} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment};${program}")
endforeach()
set_tests_properties(cli-real_data PROPERTIES SKIP_REGULAR_EXPRESSION "LODEMILL_DATA is not set")

add_subdirectory(build)
