#include <lodemill/core/eigen.hpp>
#include <lodemill/data/features.hpp>
#include <vector>

#include "support/support.hpp"

TEST_CASE("features show any Eigen matrix as it is") {
  const auto same = [](const lm::Features& features, const Eigen::MatrixXd& expected) {
    bool equal = features.rows() == expected.rows() && features.width() == expected.cols();
    for (Index i = 0; equal && i < expected.size(); ++i) {
      equal = features(i % expected.rows(), i / expected.rows()) == expected(i);
    }
    return equal;
  };
  const Eigen::MatrixXd x = Eigen::VectorXd::LinSpaced(24, 0, 23).reshaped(6, 4);
  const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows =
      x.cast<float>();
  using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<const Eigen::MatrixXd, 0, Stride> strided{x.data(), 3, 2, Stride{12, 2}};
  Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = x.sparseView();
  sparse.uncompress();

  CHECK(same(x, x));
  CHECK(same(by_rows, x));
  CHECK(same(strided, strided));
  CHECK(same(x.transpose(), x.transpose()));
  CHECK(same(x.row(2), x.row(2)));
  CHECK(same(by_rows.col(1), x.col(1)));
  CHECK(same(by_rows.block(1, 1, 3, 2), x.block(1, 1, 3, 2)));
  CHECK(same(2 * x, 2 * x));
  CHECK(same(sparse, x));
}

TEST_CASE("features view named arrays and keep temporaries") {
  std::vector<float> named = {1, 2};
  const auto features = lm::columns(named, std::vector{3.0, 4.0});
  named[1] = 5;
  CHECK(features(1, 0) == 5);
  CHECK(features(1, 1) == 4);
  CHECK_ERROR("differ in length", lm::columns(named, std::vector{1.0}).check());
}
