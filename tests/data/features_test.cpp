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

TEST_CASE("features copy a temporary view of a matrix that may end with it, but not of a map") {
  const auto make = [] { return Eigen::MatrixXd{Eigen::MatrixXd::Constant(50, 4, 7)}; };
  const lm::Features of_block = make().leftCols(2);
  const lm::Features of_ref = Eigen::Ref<const Eigen::MatrixXd>{make() * 2};
  const lm::Features of_transpose = make().transpose();
  const Eigen::MatrixXd reuses_the_memory = Eigen::MatrixXd::Zero(50, 4);
  CHECK(of_block(0, 0) + of_ref(0, 0) + of_transpose(0, 0) + reuses_the_memory(0, 0) == 28);

  std::vector<double> values(6);
  const lm::Features of_map = Eigen::Map<Eigen::MatrixXd>{values.data(), 3, 2}.rightCols(1);
  values[3] = 5;
  CHECK(of_map(0, 0) == 5);
}

TEST_CASE("a sparse map may list its indices in any order, and twice") {
  const std::vector starts{0, 4, 5};
  std::vector columns{2, 0, 2, 1, 1};
  const std::vector values{1.0, 2.0, 4.0, 8.0, 16.0};
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> map{
      2, 3, 5, starts.data(), columns.data(), values.data()};
  const lm::Features x = map;
  CHECK(std::vector{x(0, 0), x(0, 1), x(0, 2), x(1, 0), x(1, 1)} ==
        std::vector<double>{2, 8, 5, 0, 16});
  columns[4] = 3;
  CHECK_ERROR("has the index 3, but there are 3 columns", lm::Features{map}.check());
}
