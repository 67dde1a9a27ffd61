# Tests of how the library compiles, links and installs.

add_test(NAME layers COMMAND Python3::Interpreter -B -m unittest test_layers
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME installed COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed
  -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/installed.cmake)
set_tests_properties(installed PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")

function(must_not_compile case message)
  add_library(misuse-${case} OBJECT EXCLUDE_FROM_ALL misuse.cpp)
  target_link_libraries(misuse-${case} PRIVATE lodemill::lodemill)
  target_compile_definitions(misuse-${case} PRIVATE ${case})
  target_compile_options(misuse-${case} PRIVATE -Wfatal-errors)
  set_target_properties(misuse-${case} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME misuse-${case}
    COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target misuse-${case})
  set_tests_properties(misuse-${case} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: static.assert[^\n]*${message}" RESOURCE_LOCK build)
endfunction()

must_not_compile(REPEATED_POLICY "each kind of policy only once")
must_not_compile(BARE_POLICY "not a policy that this trainer takes")
must_not_compile(WRONG_CLASS "TablePolicy takes Replicated")
must_not_compile(MEANINGLESS_POLICY "only ParallelPolicy is Data")

# The target lodemill-headers compiles each header after none but the dependencies', which are
# precompiled, since they take most of the time.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/*.hpp)
if(NOT TARGET lodemill-opencl)
  list(FILTER headers EXCLUDE REGEX /opencl/)
endif()
add_library(lodemill-headers OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT headers/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(lodemill-headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
endforeach()
target_link_libraries(lodemill-headers PRIVATE lodemill::lodemill lodemill-own-flags)
target_compile_options(lodemill-headers PRIVATE -O0)
target_precompile_headers(lodemill-headers PRIVATE <nlohmann/json.hpp> <boost/mpi/collectives.hpp>)
set_target_properties(lodemill-headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
