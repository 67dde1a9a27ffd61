#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <locale>

#include "lodemill/core/config.hpp"

namespace lodemill::detail {

/// The limits of one Linux control group, which all processes in and below it share. Slurm, Docker
/// and Kubernetes enforce a job's size this way, and the host's totals do not show it.
struct GroupLimits {
  std::uint64_t group = 0;       ///< Identifies the group on its host.
  double bytes = HUGE_VAL;       ///< The memory limit.
  double processors = HUGE_VAL;  ///< The CPU quota, as a number of CPUs.
};

/// The limits in the folder of a group, under version 1 or 2 of the interface.
inline GroupLimits limits_in(const std::filesystem::path& folder) {
  // Without a limit, a file has "max" or -1, or in version 1 nearly 2^63 bytes.
  const auto number = [&](const char* name, int place = 0) {
    std::ifstream file{folder / name};
    file.imbue(std::locale::classic());
    double value = 0;
    for (int i = 0; i <= place; ++i) file >> value;
    return file && value > 0 && value < 0x1p62 ? value : HUGE_VAL;
  };
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return {};
  GroupLimits limits{std::uint64_t{status.st_dev} << 48U ^ status.st_ino,
                     std::min(number("memory.max"), number("memory.limit_in_bytes"))};
  if (const double quota = std::min(number("cpu.max"), number("cpu.cfs_quota_us"));
      quota < HUGE_VAL)
    limits.processors = quota / std::min(number("cpu.max", 1), number("cpu.cfs_period_us"));
  return limits;
}

/// The groups that limit this process: its own, and all above them. A container may see only the
/// top of the path that it is given.
inline std::vector<GroupLimits> control_groups(const std::filesystem::path& root = "/") {
  std::vector<GroupLimits> groups;
  std::ifstream memberships{root / "proc/self/cgroup"};
  for (std::string number, controllers, group; std::getline(memberships, number, ':') &&
                                               std::getline(memberships, controllers, ':') &&
                                               std::getline(memberships, group);) {
    const auto has = [&](const std::string& name) {
      return (',' + controllers + ',').find(',' + name + ',') != std::string::npos;
    };
    if (!controllers.empty() && !has("memory") && !has("cpu")) continue;
    const auto top = root / "sys/fs/cgroup" / (has("memory") ? "memory" : has("cpu") ? "cpu" : "");
    for (auto path = std::filesystem::path{group}.relative_path();; path = path.parent_path()) {
      const GroupLimits limits = limits_in(top / path);
      if (std::min(limits.bytes, limits.processors) < HUGE_VAL) groups.push_back(limits);
      if (path.empty()) break;
    }
  }
  return groups;
}

}  // namespace lodemill::detail
