// Wrappers of MPI's functions, which the C++ tests link, and the program's tests preload.

#include "mpi_faults.hpp"

#include <mpi.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

MpiFault mpi_fault;
long mpi_calls = 0;
bool mpi_watches_buffers = false;
int mpi_mapped_buffers = 0;

namespace {

bool fails(const char* function) {
  ++mpi_calls;
  return mpi_fault.function == function && --mpi_fault.countdown == 0;
}

void watch(const void* buffer) {
  if (!mpi_watches_buffers) return;
  const auto address = reinterpret_cast<std::uintptr_t>(buffer);
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string mode;
    std::istringstream{line} >> std::hex >> begin >> dash >> end >> mode;
    if (begin <= address && address < end && mode == "rw-s") ++mpi_mapped_buffers;
  }
}

}  // namespace

extern "C" {

int MPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
  const int code = PMPI_Init_thread(count, arguments, required, provided);
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  if (const char* const function = std::getenv("FAIL_FUNCTION")) {
    if (required >= MPI_THREAD_FUNNELED) std::fputs("MPI started for threads\n", stderr);
    if (rank == size - 1) mpi_fault = {function, std::atoi(std::getenv("FAIL_COUNTDOWN"))};
  }
  return code;
}

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm on) {
  watch(out);
  return fails("MPI_Allreduce") ? MPI_ERR_OTHER : PMPI_Allreduce(in, out, count, type, op, on);
}

int MPI_Exscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm on) {
  watch(out);
  return fails("MPI_Exscan") ? MPI_ERR_OTHER : PMPI_Exscan(in, out, count, type, op, on);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm on) {
  watch(data);
  return fails("MPI_Bcast") ? MPI_ERR_OTHER : PMPI_Bcast(data, count, type, root, on);
}

int MPI_Allgatherv(const void* in, int count, MPI_Datatype in_type, void* out, const int* counts,
                   const int* offsets, MPI_Datatype type, MPI_Comm on) {
  watch(out);
  return fails("MPI_Allgatherv")
             ? MPI_ERR_OTHER
             : PMPI_Allgatherv(in, count, in_type, out, counts, offsets, type, on);
}

int MPI_Alltoall(const void* in, int count, MPI_Datatype in_type, void* out, int out_count,
                 MPI_Datatype type, MPI_Comm on) {
  return fails("MPI_Alltoall") ? MPI_ERR_OTHER
                               : PMPI_Alltoall(in, count, in_type, out, out_count, type, on);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int target, int tag, MPI_Comm on,
              MPI_Request* request) {
  watch(data);
  return fails("MPI_Isend") ? MPI_ERR_OTHER
                            : PMPI_Isend(data, count, type, target, tag, on, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int source, int tag, MPI_Comm on,
              MPI_Request* request) {
  watch(data);
  return fails("MPI_Irecv") ? MPI_ERR_OTHER
                            : PMPI_Irecv(data, count, type, source, tag, on, request);
}
}
