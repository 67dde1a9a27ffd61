#include <malloc.h>

#include <lodemill/lodemill.hpp>

#include "support/methods.hpp"
#include "support/network_data.hpp"

namespace {

/// Rows of a stream whose first feature drifts over 20 times its spread, in so many rows.
lm::Dataset drifting(lm::Range rows, Index length, std::uint64_t seed = 1) {
  Eigen::MatrixXd x(rows.size(), 3);
  Eigen::VectorXd y(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    lm::Random random{seed, rows.begin + i};
    const double time = static_cast<double>(rows.begin + i) / static_cast<double>(length);
    x.row(i) << 300 + 1000 * time + 50 * random.normal(), random.uniform(-1, 1), random.normal();
    y[i] = 40 * std::sin(x(i, 0) / 200) + 20 * time * x(i, 1) + 5 * x(i, 2) * x(i, 1);
  }
  return {std::move(x), lm::Features{std::move(y)}};
}

/// This rank's rows of piece number `piece`, of which every third is empty.
lm::Range piece_of(const lm::Context& context, Index piece) {
  const lm::Range own = ragged_share(context, piece % 3 == 1 ? 0 : 150);
  return {150 * piece + own.begin, 150 * piece + own.end};
}

template <class Learner>
void feed(Learner& learner, const lm::Context& context, lm::Range pieces) {
  for (Index piece = pieces.begin; piece < pieces.end; ++piece) {
    learner.add(two_clouds(piece_of(context, piece)));
    learner.train(4);
  }
}

/// Calls `check(trainer, gap)` for each method, where `gap(a, b)` says how far two models differ.
template <class Check>
void for_each_online_method(Check check) {
  check(
      lm::BackPropagation<>{{.hidden = {8}, .precision = lm::Precision::float64, .novelty = true}},
      largest_gap);
  check(lm::ParallelSgd<>{}, [](const lm::LinearModel& a, const lm::LinearModel& b) {
    return std::abs(a.planes()[0].bias - b.planes()[0].bias) +
           std::abs(a.planes()[0].weights[1] - b.planes()[0].weights[1]);
  });
  check(lm::SelfOrganizingMap<>{{.map = lm::MapSize{3, 4}}},
        [](const lm::SomModel& a, const lm::SomModel& b) { return a == b ? 0.0 : 1.0; });
}

}  // namespace

TEST_CASE("On a drifting stream, an online network is as good as one trained on all rows") {
  constexpr Index length = 12'000;
  const lm::BackPropagation<> trainer{{.hidden = {32, 32}}};
  auto learner = trainer.online(alone(), {.memory = 3000});
  for (Index first = 0; first < length; first += 400) {
    learner.add(drifting({first, first + 400}, length));
    CHECK(learner.train(50).remembered <= 3000);
  }
  const lm::Dataset test = drifting({0, 2000}, 2000, 2);
  const double afresh =
      lm::evaluate(alone(), trainer.fit(alone(), drifting({0, length}, length)), test).score();
  CHECK(afresh > 0.99);
  CHECK(lm::evaluate(alone(), learner.model(), test).score() > afresh - 0.02);
  CHECK(std::ranges::count_if(learner.model().novelty(test), [](double own) { return own > 1; }) <
        100);
}

TEST_CASE("Online learners recover from a start in which a feature hardly varies") {
  auto network = lm::BackPropagation<>{{.hidden = {32, 32}}}.online(alone());
  auto linear = lm::ParallelSgd<>{}.online(alone());
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXi sides;
  for (int call = 0; call < 40; ++call) {
    x = Eigen::MatrixXd::Random(400, 2);
    x.col(0) = 1 + x.col(0).array() * (call < 5 ? 1e-6 : 1);
    y = (3 * x.col(0)).array().sin() * (3 * x.col(1)).array().cos();
    sides = (x.col(0).array() + x.col(1).array() > 1).cast<int>();
    network.add(x, y);
    network.train(50);
    linear.add(x, sides);
    linear.train(50);
  }
  CHECK(lm::evaluate(alone(), network.model(), {x, lm::Features{y}}).score() > 0.98);
  CHECK(lm::evaluate(alone(), linear.model(), {x, sides}).score() > 0.97);
}

TEST_CASE("A new scaling leaves an online network's function as it was") {
  auto learner =
      lm::BackPropagation<>{{.hidden = {8}, .rate = 1e-14, .precision = lm::Precision::float64}}
          .online(alone());
  learner.add(drifting({0, 100}, 10'000));
  learner.train(1);
  const lm::Network before = learner.model();
  const lm::Dataset later = drifting({9000, 10'000}, 10'000);
  learner.add(later);
  learner.train(1);
  CHECK(learner.model().parts().preprocessor.scaling().offsets[0] > 1000);
  CHECK(learner.model().outputs(later)(7, 0) == Approx(before.outputs(later)(7, 0)).epsilon(1e-8));
}

TEST_CASE("An online learner's memory stops growing", "[memory]") {
  auto learner =
      lm::BackPropagation<>{{.hidden = {4}, .novelty = false}}.online(alone(), {.memory = 500});
  std::vector<std::size_t> bytes;
  for (Index piece = 0; piece < 100; ++piece) {
    learner.add(drifting({1000 * piece, 1000 * piece + 1000}, 100'000));
    learner.train(1);
    bytes.push_back(mallinfo2().uordblks + mallinfo2().hblkhd);
  }
  CHECK(bytes.back() < bytes[10] + 50'000);
}

TEST_CASE("Online learners take empty and uneven rows, and do not depend on the ranks", "[mpi]") {
  for_each_online_method([](const auto& trainer, auto gap) {
    auto together = trainer.online(world(), {.memory = 200});
    auto single = trainer.online(alone(), {.memory = 200});
    together.add(lm::Dataset{});
    CHECK(together.train(5).steps == 0);
    CHECK(!together.trained());
    feed(together, world(), {0, 7});
    feed(single, alone(), {0, 7});
    CHECK(together.rows() == 750);
    CHECK(gap(together.model(), single.model()) < 1e-6);
  });
}

TEST_CASE("An online learner goes on from its file as if it had not stopped, on other ranks too",
          "[mpi]") {
  const Folder folder;
  const auto path = folder.path() / "learner";
  for_each_online_method([&](const auto& trainer, auto gap) {
    auto first = trainer.online(world(), {.memory = 200});
    feed(first, world(), {0, 4});
    first.save(path);
    auto second = trainer.online(world(), {.memory = 200});
    second.restore(path);
    auto single = trainer.online(alone(), {.memory = 200});
    single.restore(path);
    CHECK((single.model() == first.model()));
    feed(first, world(), {4, 7});
    feed(second, world(), {4, 7});
    feed(single, alone(), {4, 7});
    CHECK((second.model() == first.model()));
    CHECK(gap(single.model(), first.model()) < 1e-6);
    CHECK_ERROR("another `memory`", trainer.online(world()).restore(path));
    CHECK_ERROR("cut short", second.restore(folder.write("cut", content_of(path).substr(0, 3000))));
    CHECK((second.model() == first.model()));
  });
}

TEST_CASE("A bad row on one rank is refused on all, and leaves the learner as it was", "[mpi]") {
  const auto context = world();
  auto learner =
      lm::BackPropagation<>{{.hidden = {16}, .target_scale = lm::Scale::log}}.online(context);
  const bool last = context.rank() + 1 == context.size();
  const Eigen::MatrixXd x{{1, 2}, {3, 4}};
  CHECK_ERROR("no logarithm", learner.add(x, std::vector{1.0, last ? -1.0 : 1.0}));
  learner.add(x, std::vector{1.0, 2.0});
  CHECK_ERROR("missing", learner.add(x, std::vector{1.0, last ? lm::missing_value : 1.0}));
  CHECK_ERROR("1 features, where 2", learner.add(x.leftCols(1), std::vector{1.0, 2.0}));
  CHECK_ERROR("1 real targets", learner.add(x, std::vector{1, 2}));
  CHECK(learner.train(300).rows == 2 * context.size());
  CHECK(learner.model().outputs(x)(1, 0) == Approx(2).epsilon(0.05));
  CHECK_ERROR("takes no `epochs`", lm::ParallelSgd<>{{.epochs = 3}}.online(context));
}

TEST_CASE("Classes may join a stream one by one, and weights count across additions") {
  const auto check = [](auto learner) {
    const Eigen::MatrixXd centres{{0, 0}, {9, 0}, {0, 9}};
    const std::vector<lm::Label> labels{7, -2, 3};
    for (Index i = 0; i < 3; ++i) {
      learner.add(Eigen::MatrixXd::Random(200, 2).rowwise() + centres.row(i),
                  std::vector(200, labels[i]));
      learner.train(100);
      CHECK(learner.trained() == (i > 0));
    }
    CHECK(learner.model().predict(centres) == labels);
    lm::Dataset heavy{Eigen::MatrixXd::Random(100, 2), std::vector(100, 3)};
    heavy.weights = std::vector(100, 30.0);
    learner.add(heavy);
    learner.train(500);
    CHECK(learner.model().predict_one(centres.row(0)) == 3);
  };
  check(lm::BackPropagation<>{{.hidden = {8}}}.online(alone()));
  check(lm::ParallelSgd<>{}.online(alone()));
}

TEST_CASE("Online SGD on sparse rows and an online SOM on a drift come near their trainers") {
  const lm::SparseGenerator generator{{.features = 300, .density = 0.05}};
  auto sgd = lm::ParallelSgd<>{}.online(alone());
  auto som = lm::SelfOrganizingMap<>{{.map = lm::MapSize{6, 6}, .standardize = true}};
  auto map = som.online(alone());
  for (Index first = 0; first < 8000; first += 400) {
    sgd.add(generator({first, first + 400}));
    sgd.train(50);
    map.add(drifting({first, first + 400}, 8000));
    map.train(5);
  }
  const lm::Dataset test = generator({9000, 12'000});
  CHECK(
      lm::evaluate(alone(), sgd.model(), test).score() >
      lm::evaluate(alone(), lm::ParallelSgd<>{}.fit(alone(), generator({0, 8000})), test).score() -
          0.02);
  const lm::Dataset all = drifting({0, 8000}, 8000);
  CHECK(map.model().tally(all).quantisation_error() <
        1.08 * som.train(alone(), all).report.quantisation_error);
}
