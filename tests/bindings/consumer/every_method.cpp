// Trains every method on this rank's share of rows.bin, as the programs in the other languages do.
#include <Eigen/Core>
#include <fstream>
#include <iostream>
#include <lodemill/lodemill.hpp>

namespace lm = lodemill;

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  {
    const lm::Context context{MPI_COMM_WORLD};
    Eigen::Matrix<double, Eigen::Dynamic, 5, Eigen::RowMajor> all(1200, 5);
    std::ifstream{"rows.bin"}.read(reinterpret_cast<char*>(all.data()), all.size() * 8);
    const lm::Index own = 1200 / context.size();
    const Eigen::MatrixXd rows = all.middleRows(own * context.rank(), own);
    const Eigen::MatrixXd x = rows.leftCols(3);
    const Eigen::VectorXd z = rows.col(4);
    const std::vector<lm::Column> columns{{"a"}, {"b"}, {"c"}};
    const lm::Dataset points{x, {.columns = columns}};
    const lm::Dataset classes{
        x, Eigen::VectorXi{rows.col(3).cast<int>()}, {.columns = columns, .label = "y"}};
    const lm::Dataset reals{x, lm::Features{z}, {.columns = columns, .targets = {"z"}}};
    const auto save = [&](const std::string& name, const auto& trainer, const lm::Dataset& data) {
      const auto model = trainer.fit(context, data);
      if (context.rank() == 0) lm::save(model, name + ".json");
    };
    save("tree", lm::DecisionTree<>{{.criterion = lm::Entropy{}}}, classes);
    save("forest", lm::RandomForest<>{{.trees = 5}}, reals);
    save("boost", lm::GradientBoosting<>{{.trees = 5, .rate = 0.3}}, classes);
    save("svm", lm::AveragedSvm<>{}, classes);
    save("sgd", lm::ParallelSgd<>{}, classes);
    save("bp", lm::BackPropagation<>{{.hidden = {8, 4}, .epochs = 3}}, reals);
    save("cluster", lm::SparseGridClustering<>{}, points);
    save("dbscan", lm::Dbscan<>{{.radius = 0.5}}, points);
    save("som", lm::SelfOrganizingMap<>{{.map = lm::MapSize{3, 4}}}, points);

    lm::Dataset bad = classes;
    bad.weights = std::vector<double>(own, context.rank() == context.size() - 1 ? -1 : 1);
    try {
      save("bad", lm::DecisionTree<>{}, bad);
    } catch (const lm::Error& error) {
      std::cout << "failed: " + std::string{error.what()} + '\n';
    }
  }
  MPI_Finalize();
}
