#pragma once

#include <Eigen/Core>
#include <filesystem>
#include <fstream>

using FloatRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A file of floats, as NumPy's `tofile` writes it.
inline FloatRows read_rows(const std::filesystem::path& path, Eigen::Index width) {
  FloatRows rows(
      static_cast<Eigen::Index>(std::filesystem::file_size(path) / sizeof(float)) / width, width);
  std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(rows.data()), 4 * rows.size());
  return rows;
}
