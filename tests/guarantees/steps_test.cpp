#include "support/allocations.hpp"
#include "support/methods.hpp"
#include "support/mpi_faults.hpp"
#include "support/real_targets.hpp"
#include "support/support.hpp"

namespace {

/// The calls to MPI that `fit(rows)` makes for each 100 more rows.
template <class Fit>
long calls_for_more_rows(const lm::Context& context, Fit fit) {
  std::array<long, 2> calls{};
  for (const Index i : {0, 1}) {
    const lm::Dataset rows =
        two_clouds(lm::share({0, 400 + 100 * i}, context.size(), context.rank()));
    calls.at(i) = -mpi_calls;
    fit(rows);
    calls.at(i) += mpi_calls;
  }
  return calls[1] - calls[0];
}

/// Makes each allocation of a fit fail in turn on the last rank. On two ranks, the gaps between
/// them start to grow after so many `in_full`, and on more ranks sooner.
void fail_allocations(const lm::Context& context, const std::function<void()>& fit,
                      Index in_full = 200) {
  std::string message;
  for (Index left = 0; message != "(no error)";
       left += 1 + left / (context.size() == 2 ? in_full : 8)) {
    message = error_of([&] {
      context.collectively([&] {
        if (context.rank() == context.size() - 1) allocations_left = left;
        fit();
        allocations_left = -1;
      });
    });
    allocations_left = -1;
    REQUIRE(!lm::any_of(context.ranks(), message != "(no error)" && message != "out of memory"));
  }
}

using ByRows = lm::ParallelPolicy<lm::Data>;
using ByUnits = lm::ParallelPolicy<lm::Node>;

}  // namespace

TEST_CASE("A step makes only the collective that its algorithm needs", "[mpi]") {
  const auto context = world();
  const long each = context.size() > 1 ? 1 : 0;
  const lm::ParallelSgd<> sgd{{.batch = 10, .epochs = 1}};
  const lm::BackPropagation<ByRows> network{{.epochs = 1, .batch = 10}};
  const lm::SelfOrganizingMap<ByUnits> map{
      {.map = lm::MapSize{4, 4}, .mode = lm::SomMode::online, .epochs = 1}};
  CHECK(calls_for_more_rows(context, [&](const auto& rows) { return sgd.fit(context, rows); }) ==
        10 * each);
  CHECK(calls_for_more_rows(
            context, [&](const auto& rows) { return network.fit(context, rows); }) == 10 * each);
  CHECK(calls_for_more_rows(context, [&](const auto& rows) {
          return map.fit(context, lm::Dataset{rows.x});
        }) == 100 * each);
}

TEST_CASE("A step on sparse rows adds only the exchange of the inputs that it has", "[mpi]") {
  const auto context = world();
  const lm::Dataset rows = lm::SparseGenerator{{.features = 50'000, .density = 0.0002}}(
      lm::share({0, 400}, context.size(), context.rank()));
  const auto calls_with = [&](Index batch) {
    const long before = mpi_calls;
    static_cast<void>(lm::BackPropagation<ByRows>{{.hidden = {8}, .epochs = 1, .batch = batch}}.fit(
        context, rows));
    return mpi_calls - before;
  };
  CHECK(calls_with(5) - calls_with(10) == (context.size() > 1 ? 3 * 40 : 0));
}

TEST_CASE("The levels and nodes of ensembles make only the sums that they need", "[mpi]") {
  const auto context = world();
  const long each = context.size() > 1 ? 1 : 0;
  const lm::Dataset rows = two_clouds(lm::share({0, 4000}, context.size(), context.rank()));
  const auto calls_of = [&](const auto& trainer) {
    const long before = mpi_calls;
    static_cast<void>(trainer.fit(context, rows));
    return mpi_calls - before;
  };
  const auto boosting = [&](int depth) {
    return calls_of(lm::GradientBoosting<ByRows>{{.trees = 1, .max_depth = depth}});
  };
  const auto forest = [&](int depth) {
    return calls_of(lm::RandomForest<ByRows>{{.trees = 1, .max_depth = depth, .min_leaf = 500}});
  };
  // A level sums its rows and its histograms.
  CHECK(boosting(4) - boosting(3) == 2 * each);
  // Four more nodes sum their totals, and two more their histograms.
  CHECK(forest(2) - forest(1) == 6 * each);
}

TEST_CASE("A failed allocation of any size in an ensemble's tree is an error on all", "[mpi]") {
  const auto context = world();
  const lm::Range own = lm::share({0, 400}, context.size(), context.rank());
  const std::array tables{random_rows(1, own, 3), random_targets(2, own, 2),
                          with_target(mostly_zeros(own), true), two_clouds(own, 30)};
  const lm::Shape shape = context.size() == 4 ? lm::Shape{2, 2} : lm::Shape{context.size(), 1};
  // Failures start after the first tree. The set-up uses JSON, whose destructor allocates.
  const auto fail_in = [&](const auto& trainer, const lm::Dataset& rows) {
    const auto fit = [&] {
      least_refused_bytes = SIZE_MAX;
      static_cast<void>(trainer.train(
          context, rows, [](const lm::Progress& /*progress*/) { least_refused_bytes = 1; }));
    };
    fail_allocations(context, fit, 5000);
  };
  for (const lm::Dataset& rows : tables) {
    fail_in(lm::GradientBoosting<>{{.trees = 2, .max_depth = 3, .shape = shape}}, rows);
    fail_in(lm::RandomForest<>{{.trees = 2 * shape.model, .max_depth = 3, .shape = shape}}, rows);
  }
  least_refused_bytes = 1024;
}

TEST_CASE("A failed allocation is an error on all in the loops that make no peer check", "[mpi]") {
  const auto context = world();
  const lm::Dataset rows = two_clouds(lm::share({0, 60}, context.size(), context.rank()));
  const lm::Dataset sparse = lm::SparseGenerator{{.features = 2000, .density = 0.005}}(
      lm::share({0, 60}, context.size(), context.rank()));
  const lm::BpOptions network{.hidden = {9, 70, 8}, .epochs = 1, .batch = 30};
  fail_allocations(
      context, [&] { static_cast<void>(lm::BackPropagation<ByRows>{network}.fit(context, rows)); });
  fail_allocations(context, [&] {
    static_cast<void>(lm::BackPropagation<ByUnits>{network}.fit(context, rows));
  });
  fail_allocations(context, [&] {
    static_cast<void>(lm::BackPropagation<ByUnits>{network}.fit(context, sparse));
  });
  fail_allocations(context, [&] {
    static_cast<void>(
        lm::BackPropagation<ByRows>{{.hidden = {9}, .epochs = 1, .batch = 6}}.fit(context, sparse));
  });
  fail_allocations(context, [&] {
    static_cast<void>(lm::ParallelSgd<>{{.batch = 4, .epochs = 1}}.fit(context, sparse));
  });
  fail_allocations(context, [&] {
    static_cast<void>(
        lm::ParallelSgd<>{{.sync = lm::Sync::periodic, .batch = 1, .epochs = 1, .period = 2}}.fit(
            context, rows));
  });
  fail_allocations(context, [&] {
    static_cast<void>(lm::SelfOrganizingMap<ByUnits>{
        {.map = lm::MapSize{4, 4},
         .mode = lm::SomMode::online,
         .epochs = 1}}.fit(context, lm::Dataset{rows.x}));
  });
}
