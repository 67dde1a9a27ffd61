find_package(Catch2 QUIET)
find_package(Python3 QUIET COMPONENTS Interpreter)
if(NOT Catch2_FOUND OR NOT Python3_FOUND)
  message(WARNING "The tests are left out: they need Catch2 and Python 3. tests/run installs both.")
  return()
endif()

add_library(lodemill-mpi-faults SHARED support/mpi_faults.cpp)
target_compile_features(lodemill-mpi-faults PRIVATE cxx_std_20)
target_link_libraries(lodemill-mpi-faults PRIVATE MPI::MPI_CXX lodemill-own-flags)
add_library(lodemill-catch OBJECT support/catch_main.cpp support/allocations.cpp)
target_include_directories(lodemill-catch PUBLIC .)
target_link_libraries(lodemill-catch PUBLIC lodemill-mpi-faults Catch2::Catch2 lodemill::lodemill lodemill-own-flags
  $<TARGET_NAME_IF_EXISTS:lodemill-compression> $<TARGET_NAME_IF_EXISTS:lodemill-opencl>)
target_compile_definitions(lodemill-catch PUBLIC _GLIBCXX_ASSERTIONS CATCH_CONFIG_FAST_COMPILE)
target_compile_options(lodemill-catch PRIVATE -O0)

# Each translation unit pays for Catch2 and Eigen, so folders are compiled together.
function(test_unit name)
  list(TRANSFORM ARGN APPEND "/*_test.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
  set(test_sources ${test_sources} ${sources} PARENT_SCOPE)
endfunction()
test_unit(first core kernels data parallel policy io tree ensemble som surrogate plot)
test_unit(second linear cluster bp guarantees)
if(TARGET lodemill-opencl)
  test_unit(second opencl)
endif()

function(test_program name)
  add_executable(${name} ${test_sources})
  target_link_libraries(${name} PRIVATE lodemill-catch)
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
test_program(lodemill-tests)
target_link_libraries(lodemill-tests PRIVATE lodemill::compiled)

# Sanitizers get the header-only library, so that they see into it. libFuzzer brings its own main.
if(LODEMILL_SANITIZE MATCHES fuzzer)
  set(sanitized lodemill-fuzzer)
  add_executable(${sanitized} fuzz/fuzzer.cpp)
  target_link_libraries(${sanitized} PRIVATE lodemill::lodemill lodemill::onnx lodemill-own-flags)
elseif(LODEMILL_SANITIZE)
  set(sanitized lodemill-header-only-tests)
  test_program(${sanitized})
endif()
if(LODEMILL_SANITIZE)
  target_compile_options(${sanitized} PRIVATE -O1 -fsanitize=${LODEMILL_SANITIZE} -fno-sanitize=null,vptr -fno-sanitize-recover=all)
  target_link_options(${sanitized} PRIVATE -fsanitize=${LODEMILL_SANITIZE})
  if(LODEMILL_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # The static runtime's operator new would clash with the tests' own.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir
      OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_options(${sanitized} PRIVATE -shared-libsan LINKER:-rpath,${runtime})
  endif()
endif()

# Open MPI's settings, which others ignore: more ranks than cores, also as root.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive
  ASAN_OPTIONS=detect_leaks=0)  # MPI and the OpenCL driver keep memory to the end.

# A hang is a failure.
function(ranks_test name program ranks)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES PROCESSORS ${ranks} TIMEOUT 400 ENVIRONMENT "${environment}")
endfunction()

# One rank runs every test, the given numbers of ranks those tagged [mpi], and six those that want a 3 x 2 grid.
function(all_ranks_tests prefix program)
  ranks_test(${prefix}ranks-1 ${program} 1)
  foreach(ranks IN LISTS ARGN)
    ranks_test(${prefix}ranks-${ranks} ${program} ${ranks} [mpi] --abort)
  endforeach()
  ranks_test(${prefix}ranks-6 ${program} 6 [grids] --abort)
endfunction()
all_ranks_tests("" lodemill-tests 2 3 4 7)
if(TARGET lodemill-header-only-tests)
  all_ranks_tests(header-only- lodemill-header-only-tests 2 3 4 7)
endif()
ranks_test(memory-1 lodemill-tests 1 [memory])
ranks_test(memory-2 lodemill-tests 2 [memory])

# The same tests again, on the instruction sets that this machine would pass over.
foreach(set IN ITEMS baseline avx2)
  ranks_test(instructions-${set} lodemill-tests 1)
  set_property(TEST instructions-${set} APPEND PROPERTY ENVIRONMENT LODEMILL_INSTRUCTIONS=${set})
endforeach()

# Packets must not depend on shared memory.
add_test(NAME packets-over-tcp COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
  $<TARGET_FILE:lodemill-tests> [packets],[devices] --abort)
set_tests_properties(packets-over-tcp PROPERTIES TIMEOUT 240 ENVIRONMENT
  "${environment};OMPI_MCA_pml=ob1;OMPI_MCA_btl=tcp,self;OMPI_MCA_btl_tcp_if_include=lo")

lodemill_program(one-rank-throws parallel/one_rank_throws.cpp)
ranks_test(one-rank-throws one-rank-throws 3)
set_tests_properties(one-rank-throws PROPERTIES TIMEOUT 60 PASS_REGULAR_EXPRESSION "a local failure")

function(example_test name expected)
  add_test(NAME example-${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
    $<TARGET_FILE:example-${name}> ${ARGN})
  set_tests_properties(example-${name} PROPERTIES TIMEOUT 60 ENVIRONMENT "${environment}"
    PASS_REGULAR_EXPRESSION "${expected}")
endfunction()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tiny.svm "1 1:1\n-1 2:1\n")
example_test(tree "speed 1.5: free")
example_test(forest "Boosting: R squared 0.9")
example_test(svm "Accuracy: 1\n" tiny.svm tiny.svm)
add_test(NAME example-error COMMAND example-svm absent.svm absent.svm)
set_tests_properties(example-error PROPERTIES TIMEOUT 60 ENVIRONMENT "${environment}"
  PASS_REGULAR_EXPRESSION "absent.svm: No such file")
example_test(own_parts "Accuracy: 1\nAccuracy: 1\n" tiny.svm)
if(LODEMILL_BOOST_MPI)
  example_test(cluster "Step 12: 5 halos")
endif()
example_test(halos "Step 2: halo 3 of mass [0-9.]+ has 0.9")
foreach(seed IN ITEMS 1 2)
  add_test(NAME example-table-data-${seed} COMMAND lodemill-cli
    generate agrawal --function 2 --rows 3000 --seed ${seed} --output loans-${seed}.csv)
  set_tests_properties(example-table-data-${seed} PROPERTIES FIXTURES_SETUP loans)
endforeach()
example_test(table "Saved best.json.*Accuracy: 0.9.*age matters" loans-1.csv loans-2.csv group)
set_tests_properties(example-table PROPERTIES FIXTURES_REQUIRED loans)
example_test(som "A colour is 0.0[5-9]")
example_test(sgd "stale: accuracy 0.98")

set(program LODEMILL=$<TARGET_FILE:lodemill-cli> LODEMILL_EXAMPLES=$<TARGET_FILE_DIR:example-nettalk>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks LODEMILL_FAULTS=$<TARGET_FILE:lodemill-mpi-faults>
  "LODEMILL_LAUNCHER=${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}")
set(subjects program tree ensembles linear cluster bp surrogate som defaults guarantees launch outputs inputs stored real_data)
if(TARGET lodemill-opencl)
  list(APPEND subjects devices)
endif()
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import h5py, onnxruntime, sklearn" RESULT_VARIABLE lacks_peers ERROR_QUIET)
if(TARGET lodemill-onnx AND NOT lacks_peers)
  list(APPEND subjects onnx)
endif()
if(TARGET lodemill-hdf5 AND NOT lacks_peers)
  list(APPEND subjects arrays)
endif()
foreach(subject IN LISTS subjects)
  add_test(NAME cli-${subject} COMMAND Python3::Interpreter -B -m unittest -v test_${subject}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli-${subject} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment};${program}")
endforeach()
set_tests_properties(cli-real_data PROPERTIES SKIP_REGULAR_EXPRESSION "LODEMILL_DATA is not set")

if(TARGET example-surrogate-fortran AND TARGET lodemill-hdf5 AND NOT lacks_peers)
  add_subdirectory(bindings)
endif()
add_subdirectory(build)
