#include <atomic>
#include <lodemill/io/write.hpp>
#include <lodemill/kernels/detail/vectors.hpp>
#include <lodemill/linear/detail/stratified_sampler.hpp>
#include <lodemill/svm.hpp>
#include <set>
#include <string>
#include <vector>

#include "support/linear_data.hpp"
#include "support/random_data.hpp"

namespace {

/// The size of the gradient of the squared hinge objective, relative to that at zero.
double relative_gradient(const lm::LinearModel& model, const lm::Dataset& data, double c,
                         double positive_weight) {
  const auto& plane = model.planes().front();
  auto gradient = plane.weights;
  gradient.push_back(plane.bias);
  std::vector<double> at_zero(gradient.size());
  const auto values = model.decision_values(data);
  for (Index row = 0; row < data.rows(); ++row) {
    const auto side = static_cast<double>(data.y[row]);
    const double pull = -2 * c * side * (side > 0 ? positive_weight : 1);
    for (Index i = 0; i <= model.inputs(); ++i) {
      const double input = i < model.inputs() ? data.x(row, i) : 1;
      gradient[i] += pull * std::max(0.0, 1 - side * values(row, 0)) * input;
      at_zero[i] += pull * input;
    }
  }
  return std::sqrt(lm::detail::dot(gradient, gradient) / lm::detail::dot(at_zero, at_zero));
}

}  // namespace

TEST_CASE("one subsample of all rows, and a refined average, are the exact solution") {
  const auto data = sparse_rows({0, 3000});
  for (const Index size : {5000, 200}) {
    const lm::AveragedSvm<> trainer{
        {.c = 0.3, .class_weights = {{{"1", 4}}}, .subsample_size = size}};
    const auto [model, report] = trainer.train(alone(2), data);
    CHECK(report.refined == (size == 200));
    CHECK(relative_gradient(model, data, 0.3, 4) < 1e-4);
  }
}

TEST_CASE("the SVM's model file is the same for all inputs, ranks and threads", "[mpi]") {
  const Folder folder;
  constexpr Index rows = 1500;
  const auto wide = [](lm::Range range) {
    return sparse_rows(range, {.features = 4000, .density = 0.002});
  };
  const auto named = [](lm::Range range) {
    auto data = random_rows(1, range, 3);
    data.schema.missing = lm::Missing::drop;
    return data;
  };
  const auto check = [&](const lm::File& file, const auto& make, const lm::SvmOptions& options) {
    const auto expected = lm::to_text(lm::AveragedSvm<>{options}.fit(alone(), make({0, rows})));
    const auto same = [&](const lm::LinearModel& model) { return lm::to_text(model) == expected; };
    CHECK(same(lm::AveragedSvm<>{options}.fit(world(2), make(uneven_share(world(), rows)))));
    CHECK(same(lm::AveragedSvm<lm::LoaderPolicy<lm::Stream>>{options}.fit(world(1), file)));
    CHECK(same(lm::AveragedSvm<lm::LoaderPolicy<lm::Indexed>>{options}.fit(world(2), file)));
    auto uncached = options;
    uncached.cache_mb = 0;
    CHECK(same(lm::AveragedSvm<lm::LoaderPolicy<lm::Mapped>>{uncached}.fit(world(1), file)));
  };
  const auto sparse = folder.write("a.svm", lm::libsvm_rows(wide({0, rows})));
  const auto csv =
      folder.write("a.csv", lm::csv_header(named({})) + lm::csv_rows(named({0, rows})));
  for (const auto refine : {lm::Refine::off, lm::Refine::on}) {
    check(sparse, wide,
          {.loss = lm::Loss::hinge, .subsample_size = 50, .subsamples = 7, .refine = refine});
    check({csv, {.missing = lm::Missing::drop}}, named, {.subsample_size = 100, .refine = refine});
  }
}

TEST_CASE("the subsamples grow with the rows, and an observer stops them alike on any threads") {
  const auto data = scaled_rows({0, 150'000}, 0, 1, 1);
  const lm::AveragedSvm<> trainer{{.subsample_size = 50, .refine = lm::Refine::off}};
  CHECK(trainer.train(alone(), data).report.subsamples >= 60);
  const lm::Observer stop = [](const lm::Progress& /*progress*/) { return lm::Verdict::stop; };
  const auto few = trainer.train(alone(1), data, stop);
  const auto many = trainer.train(alone(45), data, stop);
  CHECK(many.report.subsamples == 20);
  CHECK(lm::to_text(many.model) == lm::to_text(few.model));
  CHECK(lm::to_text(trainer.fit(alone(45), data)) == lm::to_text(trainer.fit(alone(1), data)));
}

TEST_CASE("a sample has different rows, some of every class, and every row equally often") {
  lm::detail::Catalog catalog{{.classes = {{"a", "b", "c"}}}};
  lm::Buffer<std::uint16_t> classes;
  for (Index row = 0; row < 2000; ++row) classes.push_back(row < 1500 ? 0 : row < 1990 ? 1 : 2);
  catalog.set_rows(lm::detail::Homes::of_counts({}, 2000), classes);
  const lm::detail::StratifiedSampler sampler{catalog, 96, 1};
  std::vector<double> weight(2000);
  for (const auto& rows : sampler.draw({0, 4000}, 2)) {
    REQUIRE(std::ranges::adjacent_find(rows, std::greater_equal{}) == rows.end());
    REQUIRE(std::ranges::count_if(rows, [](Index row) { return row >= 1990; }) == 8);
    for (const Index row : rows) weight[row] += sampler.importance_weights()[catalog.classes[row]];
  }
  const double expected = 4000.0 * static_cast<double>(sampler.size()) / 2000;
  CHECK(std::ranges::min(weight) > 0.7 * expected);
  CHECK(std::ranges::max(weight) < 1.3 * expected);
}

TEST_CASE("a user's solver gets rescaled costs, and its planes are averaged") {
  const auto data = scaled_rows({0, 6400}, 0, 1, 1);
  for (const auto& [rescale, factor] :
       {std::pair{lm::Rescale::none, 1}, {lm::Rescale::square_root, 8}, {lm::Rescale::full, 64}}) {
    std::atomic<int> calls = 0;
    const auto solver = [&](const lm::Subsample& rows) {
      std::vector<double> weights(rows.width(), calls++);
      weights[0] = 0;
      for (Index i = 0; i < rows.rows(); ++i)
        weights[0] += rows.cost(i) / static_cast<double>(rows.rows());
      return weights;
    };
    const auto model = lm::AveragedSvm<>{
        {.c = 0.5,
         .rescale = rescale,
         .subsample_size = 100,
         .subsamples = 5,
         .solver = solver}}.fit(alone(2), data);
    CHECK(model.planes()[0].bias == Approx(0.5 * factor));
    CHECK(model.planes()[0].weights == std::vector{2.0, 2.0});
  }
  const auto short_solver = [](const lm::Subsample& /*rows*/) { return std::vector{1.0}; };
  CHECK_ERROR("each of the subsample's 3 columns",
              lm::AveragedSvm<>{{.solver = short_solver}}.fit(alone(), data));
}

TEST_CASE("on many easy rows the SVM reads few, and loses nothing by it") {
  const auto train = sparse_rows({0, 400'000}, {.features = 10, .density = 0.5});
  const auto test = sparse_rows({400'000, 500'000}, {.features = 10, .density = 0.5});
  const Folder folder;
  const auto [model, report] =
      lm::AveragedSvm<>{}.train(alone(2), folder.write("a.svm", lm::libsvm_rows(train)));
  CHECK(!report.refined);
  CHECK(report.unsettled < 0.005);
  CHECK(report.rows_read < 110'000);
  CHECK(accuracy_of(model, test) >
        accuracy_of(lm::AveragedSvm<>{{.refine = lm::Refine::on}}.fit(alone(2), train), test) -
            0.001);
}

TEST_CASE("where averaging fails, the default refines and a refusal warns") {
  const std::vector<std::pair<lm::SparseOptions, std::string>> cases = {
      {{.features = 10, .density = 0.5, .positives = 0.003}, "a class is rare"},
      {{.features = 5000, .density = 0.00002}, "many rows have features that few share"},
      {{.features = 50'000, .density = 0.0001}, "there are many features for a subsample's rows"}};
  for (const auto& [kind, reason] : cases) {
    const auto data = sparse_rows({0, 250'000}, kind);
    const auto [model, report] = lm::AveragedSvm<>{}.train(alone(2), data);
    CHECK(report.refine_reason == reason);
    const auto [average, refusal] =
        lm::AveragedSvm<>{{.refine = lm::Refine::off}}.train(alone(2), data);
    CHECK(contains(refusal.warnings.at(0), reason));
    CHECK(accuracy_of(model, data) >= accuracy_of(average, data) - 1e-4);
  }
}

TEST_CASE("the SVM copes with features of any scale") {
  for (const auto& [offset, first, second] :
       {std::array{0.0, 1.0, 1e7}, {0, 1e-6, 1}, {1.7e9, 30, 1}}) {
    const auto model =
        lm::AveragedSvm<>{}.fit(alone(), scaled_rows({0, 8000}, offset, first, second));
    CHECK(accuracy_of(model, scaled_rows({8000, 20'000}, offset, first, second)) > 0.91);
  }
}

TEST_CASE("the SVM copes with a tiny sparse feature, a nearly constant one, and a stray value") {
  for (const auto& [usual, other] : {std::pair{0.0, 0.003}, {2020.0, 2021.0}}) {
    std::vector<double> x(1000, usual);
    std::vector<lm::Label> y(1000);
    for (Index row = 0; row < 1000; row += 13) std::tie(x[row], y[row]) = std::pair{other, 1};
    CHECK(lm::AveragedSvm<>{}.fit(alone(), lm::columns(x), y).predict(lm::columns(x)) == y);
  }
  const Folder folder;
  const auto rows = lm::libsvm_rows(sparse_rows({0, 20'000}));
  const auto clean = lm::AveragedSvm<>{}.fit(alone(), folder.write("a.svm", rows));
  const auto stray =
      folder.write("a.svm", rows + (clean.planes()[0].weights[1] > 0 ? "1" : "-1") + " 1:1e9\n");
  CHECK(distance(lm::AveragedSvm<>{}.fit(alone(), stray), clean) < 1e-2);
}

TEST_CASE("a malformed row that is drawn is an error with its line, and a bad label always",
          "[mpi]") {
  const auto context = world(2);
  const Folder folder;
  const auto with = [&](const std::string& row) {
    return folder.write("a.svm", lm::libsvm_rows(sparse_rows({0, 300})) + row +
                                     lm::libsvm_rows(sparse_rows({300, 400})));
  };
  const lm::AveragedSvm<> trainer;
  CHECK_ERROR("a.svm:301: \"2:x\"", trainer.fit(context, with("1 2:x\n")));
  CHECK_ERROR("a.svm:301: the label \"x\"", trainer.fit(context, with("x 2:1\n")));
  CHECK_ERROR("column \"x2\": 1e+200 is beyond the limit",
              lm::AveragedSvm<>{}.fit(context, with("1 2:1e200\n")));
  CHECK(trainer.train(context, with("")).report.rows == 400);
}

TEST_CASE("data that is solved whole gets the refined solution, the same on any layout", "[mpi]") {
  const auto rows = [](lm::Range range) {
    auto data = sparse_rows(range, {.features = 3000, .density = 0.003});
    for (Index i = 0; i < data.rows(); ++i) data.y[i] = (range.begin + i) % 5 == 0 ? 7 : data.y[i];
    return data;
  };
  const auto data = rows({0, 1200});
  for (const auto loss : {lm::Loss::squared_hinge, lm::Loss::hinge}) {
    const auto objective = [&](const lm::LinearModel& model) {
      const auto values = model.decision_values(data.x);
      double sum = 0;
      for (Index plane = 0; plane < 3; ++plane) {
        const auto& [bias, weights] = model.planes()[plane];
        sum += std::inner_product(weights.begin(), weights.end(), weights.begin(), bias * bias) / 2;
        for (Index row = 0; row < data.rows(); ++row) {
          const double side = data.y[row] == model.schema().classes.labels[plane] ? 1 : -1;
          sum += std::pow(std::max(0.0, 1 - side * values(row, plane)),
                          loss == lm::Loss::hinge ? 1 : 2);
        }
      }
      return sum;
    };
    lm::SvmOptions options{.loss = loss, .subsample_size = 200, .standardize = false};
    const auto [whole, report] = lm::AveragedSvm<>{options}.train(alone(), data);
    CHECK(report.subsamples == 0);
    CHECK((lm::AveragedSvm<>{options}.fit(world(2), rows(uneven_share(world(), 1200))) == whole));
    options.refine = lm::Refine::on;
    CHECK(objective(whole) ==
          Approx(objective(lm::AveragedSvm<>{options}.fit(alone(), data))).epsilon(5e-3));
  }
}

TEST_CASE("one pass of refining serves all classes") {
  const auto passes = [](Index classes) {
    auto data = scaled_rows({0, 2000}, 0, 1, 1);
    for (Index row = 0; row < data.rows(); ++row) data.y[row] = row % classes;
    return lm::AveragedSvm<>{{.subsample_size = 200, .refine = lm::Refine::on}}
        .train(alone(), data)
        .report.passes;
  };
  CHECK(passes(20) < 3 * passes(2));
}
