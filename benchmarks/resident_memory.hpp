#pragma once

#include <fstream>
#include <string>

/// A `field` of this process's status, such as "VmHWM:" for its peak.
inline double resident_megabytes(const std::string& field) {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != field;) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}
