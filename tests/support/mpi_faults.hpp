#pragma once

#include <string>

/// Makes the `countdown`-th call from now of an MPI function fail, through the PMPI interface. A
/// preloaded copy reads this from FAIL_FUNCTION and FAIL_COUNTDOWN, for the last rank only.
struct MpiFault {
  std::string function;
  int countdown = 0;
};

extern MpiFault mpi_fault;

/// The calls of all wrapped functions so far.
extern long mpi_calls;

/// Whether to look for buffers within a writable mapping of a scratch file, and how many were.
extern bool mpi_watches_buffers;
extern int mpi_mapped_buffers;
