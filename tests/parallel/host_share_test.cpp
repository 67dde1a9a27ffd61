#include <lodemill/parallel/detail/host_share.hpp>

#include "support/support.hpp"

namespace {

/// The limits that a process has in a file system of these files.
lm::detail::HostShare limits_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const Folder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    static_cast<void>(root.write(name, text + '\n'));
  }
  return lm::detail::share_of_host({}, lm::detail::control_groups(root.path()));
}

}  // namespace

TEST_CASE("The tightest control group above a process limits it") {
  const auto slurm = limits_with({{"proc/self/cgroup", "0::/job/step/task"},
                                  {"sys/fs/cgroup/job/memory.max", "3000000"},
                                  {"sys/fs/cgroup/job/cpu.max", "max 100000"},
                                  {"sys/fs/cgroup/job/step/memory.max", "5000000"},
                                  {"sys/fs/cgroup/job/step/cpu.max", "250000 100000"},
                                  {"sys/fs/cgroup/job/step/task/memory.max", "max"}});
  CHECK(slurm.bytes == 3e6);
  CHECK(slurm.processors == 2.5);
  const auto docker = limits_with(
      {{"proc/self/cgroup", "5:cpuset:/x\n4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f"},
       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000"},
       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000"},
       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  CHECK(docker.bytes == 2e6);
  CHECK(docker.processors == 0.5);
  const auto free =
      limits_with({{"proc/self/cgroup", "4:memory:/\n2:cpu:/"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"}});
  CHECK(free.bytes == static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
  CHECK(free.processors == HUGE_VAL);
}

TEST_CASE("Ranks divide the limits of the control groups that they share", "[mpi]") {
  const auto context = world();
  const std::uint64_t own = Index{2} + context.rank();
  const auto share = lm::detail::share_of_host(context.ranks(), {{own, 3e6, 7}, {1, 8.4e6, 8.4}});
  CHECK(share.bytes == std::min(3e6, 8.4e6 / context.size()));
  CHECK(share.processors == std::min(7.0, 8.4 / context.size()));
}
