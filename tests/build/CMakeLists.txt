# Tests of how the library compiles, links and installs.

set(includes $<FILTER:$<TARGET_PROPERTY:lodemill-tests,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>)

add_test(NAME layers COMMAND Python3::Interpreter -B -m unittest test_layers
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME option-tables COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/docs/option_tables.py --check)

add_test(NAME adoption COMMAND Python3::Interpreter -B -m unittest -v test_adoption
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(adoption PROPERTIES TIMEOUT 500 COST 200 ENVIRONMENT
  "${environment};LODEMILL_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")

# The C++ blocks of the manual are compiled, but not run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT TARGET lodemill-opencl)
  list(FILTER pages EXCLUDE REGEX /devices.md)
endif()
add_custom_command(OUTPUT snippets.cpp DEPENDS snippets.py ${pages}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py snippets.cpp ${pages})
add_library(lodemill-snippets OBJECT EXCLUDE_FROM_ALL snippets.cpp)
target_link_libraries(lodemill-snippets PRIVATE lodemill::compiled)
target_include_directories(lodemill-snippets PRIVATE .)
target_compile_options(lodemill-snippets PRIVATE -w -fsyntax-only)
set_target_properties(lodemill-snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
add_test(NAME snippets COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target lodemill-snippets)
set_tests_properties(snippets PROPERTIES RESOURCE_LOCK build)

function(must_not_compile case message)
  add_test(NAME misuse-${case} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${case}
    -DLODEMILL_COMPILED -DOMPI_SKIP_MPICXX "-I$<JOIN:${includes},;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp
    COMMAND_EXPAND_LISTS)
  set_tests_properties(misuse-${case} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: static.assert[^\n]*${message}" FAIL_REGULAR_EXPRESSION "no matching")
endfunction()

must_not_compile(REPEATED_POLICY "each kind of policy only once")
must_not_compile(BARE_POLICY "not a policy that this trainer takes")
must_not_compile(WRONG_CLASS "TablePolicy takes Replicated")
must_not_compile(MEANINGLESS_POLICY "only ParallelPolicy is Data")
must_not_compile(VECTOR_OF_ROWS "A vector of rows is not one block")
must_not_compile(PREDICTING_ROWS "A vector of rows is not one block")
must_not_compile(VECTOR_OF_STRUCTS "pass lm::members")
must_not_compile(REAL_LABELS "pass integers")
must_not_compile(NO_LABELS "learns from labels")

add_test(NAME compilers COMMAND Python3::Interpreter -B -m unittest -v test_compilers
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(compilers PROPERTIES TIMEOUT 400 COST 100 ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};LODEMILL_INCLUDES=$<JOIN:${includes},:>")

# The target lodemill-headers compiles each public header after none but the dependencies', which are
# precompiled, since they take most of the time.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/*.hpp)
if(NOT TARGET lodemill-opencl)
  list(FILTER headers EXCLUDE REGEX /opencl/)
endif()
option(LODEMILL_ALL_HEADERS "Let lodemill-headers compile those in detail/ too, which takes ten minutes" OFF)
if(NOT LODEMILL_ALL_HEADERS)
  list(FILTER headers EXCLUDE REGEX /detail/)
endif()
if(NOT TARGET lodemill-hdf5)
  list(FILTER headers EXCLUDE REGEX /hdf5_)
endif()
add_library(lodemill-headers OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT headers/${header}.cpp CONTENT "#include <${header}>\n")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
  target_sources(lodemill-headers PRIVATE ${source})
  # The compiled library already generates the code of the entry points.
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -fsyntax-only)
endforeach()
target_link_libraries(lodemill-headers PRIVATE lodemill::lodemill lodemill-own-flags $<TARGET_NAME_IF_EXISTS:lodemill-hdf5>)
target_compile_definitions(lodemill-headers PRIVATE LODEMILL_COMPILED)
target_compile_options(lodemill-headers PRIVATE -O0)
target_precompile_headers(lodemill-headers PRIVATE <nlohmann/json.hpp> <mpi.h> <ranges>)
set_target_properties(lodemill-headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The linter's time goes to the headers, so it gets the small programs and the library in one unit.
file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp
  ${PROJECT_SOURCE_DIR}/benchmarks/*.cpp consumer/*.cpp ../fuzz/*.cpp ../parallel/one_rank_throws.cpp ${PROJECT_SOURCE_DIR}/src/*.cpp
  ${PROJECT_SOURCE_DIR}/src/models/*.cpp ${PROJECT_SOURCE_DIR}/bindings/c/*.cpp)
set(unit "#pragma GCC diagnostic ignored \"-Wreturn-type\"\n")
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  string(MD5 unique ${program})
  string(APPEND unit "#define main ${name}_${unique}\n#include \"${program}\"\n#undef main\n")
endforeach()
file(CONFIGURE OUTPUT small_programs.cpp CONTENT "${unit}" @ONLY)
add_library(lodemill-small-programs OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/small_programs.cpp)
target_link_libraries(lodemill-small-programs PRIVATE
  lodemill::lodemill lodemill-own-flags $<TARGET_NAME_IF_EXISTS:lodemill-compression> $<TARGET_NAME_IF_EXISTS:lodemill-onnx>
  $<TARGET_NAME_IF_EXISTS:lodemill-hdf5>)
target_include_directories(lodemill-small-programs PRIVATE ${PROJECT_SOURCE_DIR}/bindings/c/include)
