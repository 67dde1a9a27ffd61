# How the project builds its own programs and tests. Nothing here reaches the library's users.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_library(lodemill-own-flags INTERFACE)
# Clang's -Wconversion includes signs and GCC's does not. Indices are signed throughout.
target_compile_options(lodemill-own-flags INTERFACE -Wall -Wextra -Wconversion
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wshadow;-Wno-sign-conversion>" $<$<BOOL:${LODEMILL_WERROR}>:-Werror>)

function(lodemill_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE lodemill::compiled lodemill-own-flags)
endfunction()
