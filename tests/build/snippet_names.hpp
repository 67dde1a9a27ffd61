#pragma once

// The names that the manual's snippets take for granted, in a namespace for each page.

#include <lodemill/core/eigen.hpp>

#include <lodemill/lodemill.hpp>

namespace lm = lodemill;

extern lm::Context context;
extern Eigen::MatrixXd x, targets;
extern std::vector<int> y;
extern std::vector<double> px, py, pz;

namespace library {
extern lm::DecisionTree<> trainer;
extern lm::TreeModel model;
extern std::string my_local_file;
bool out_of_time();
}  // namespace library

namespace tree {
extern lm::TreeModel model;
extern lm::Index row, k;
}  // namespace tree

namespace linear {
extern lm::LinearModel model;
extern lm::SvmReport report;
extern lm::Dataset rows;
}  // namespace linear

namespace networks {
extern std::vector<int> labels;
extern std::vector<double> row, result;
}  // namespace networks

namespace cluster {
struct Particle {
  long id;
  std::array<float, 3> position;
};
extern std::vector<Particle> particles;
extern lm::DbscanReport report;
extern lm::Membership before;
}  // namespace cluster
