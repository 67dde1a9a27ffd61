#define CATCH_CONFIG_RUNNER
#include <mpi.h>

#include "support/catch.hpp"

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  Catch::Session session;
  session.configData().runOrder = {};  // As declared. Catch2 3 would shuffle each rank differently.
  const int failures = session.run(count, arguments);
  // The other ranks may be waiting for this one.
  if (failures != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Finalize();
  return failures;
}
