#define CATCH_CONFIG_RUNNER
#include <mpi.h>

#include "support/catch.hpp"

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  const int failures = Catch::Session{}.run(count, arguments);
  MPI_Finalize();
  return failures;
}
