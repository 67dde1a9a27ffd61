#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <span>
#include <string_view>

namespace cli {

/// Whether a launcher has started this process as one of several tasks. Launchers nest, as mpirun
/// within a Slurm step, so the innermost is asked first.
inline bool is_one_of_several_tasks() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  const auto several = [](const char* name) {
    return std::strtol(std::getenv(name), nullptr, 10) > 1;
  };
  if (is_set("OMPI_COMM_WORLD_SIZE")) return several("OMPI_COMM_WORLD_SIZE");
  // Hydra is the mpiexec of MPICH, MVAPICH and Intel MPI.
  const bool hydra = is_set("MPI_LOCALNRANKS") || is_set("PMI_PORT");
  // A command typed into the shell of `srun --pty` inherits the step's variables, but runs alone.
  // The tasks of an srun from that shell inherit them too, but have no terminal.
  if (!hydra && is_set("SLURM_PTY_PORT") && std::ifstream{"/dev/tty"}) return false;
  for (const char* size : {"PMI_SIZE", "MV2_COMM_WORLD_SIZE"}) {
    if (is_set(size)) return several(size);
  }
  if (!hydra && is_set("SLURM_STEP_NUM_TASKS")) return several("SLURM_STEP_NUM_TASKS");
  // These launchers, Cray's ALPS and PALS among them, tell a task its rank, but not the count.
  return hydra ||
         std::ranges::any_of(
             std::array{"PMIX_RANK", "PMI_RANK", "PMI_ID", "ALPS_APP_PE", "PALS_RANKID"}, is_set);
}

/// Starting MPI takes longer than many fits, and may abort without a launcher. So it is done only
/// for several tasks, or on request.
inline bool wants_mpi(std::span<char*> arguments) {
  const auto given = [&](std::string_view flag) { return std::ranges::count(arguments, flag) > 0; };
  return !given("--no-mpi") && (given("--mpi") || is_one_of_several_tasks());
}

}  // namespace cli
