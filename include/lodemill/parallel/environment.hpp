#pragma once

#include <mpi.h>

#include "lodemill/core/error.hpp"

namespace lodemill {

/// Runs MPI for as long as it lives, for a program that does not start MPI itself.
///
/// It asks for `MPI_THREAD_FUNNELED`, as a process with threads must. It keeps MPI's default error
/// handler, so a failure of MPI ends the whole job, and leaves no rank waiting.
class Environment {
 public:
  Environment() {
    int provided = 0;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
      detail::fail("MPI does not start");
  }

  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment() { static_cast<void>(MPI_Finalize()); }
};

}  // namespace lodemill
