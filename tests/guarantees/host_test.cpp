// What the library owes the program that it runs in.

#include <cfenv>
#include <lodemill/parallel/detail/mailbox.hpp>
#include <lodemill/parallel/packets.hpp>
#include <lodemill/plot/bp.hpp>
#include <lodemill/plot/cluster.hpp>
#include <lodemill/plot/linear.hpp>
#include <lodemill/plot/som.hpp>
#include <lodemill/plot/tree.hpp>

#include "support/methods.hpp"
#include "support/mpi_faults.hpp"
#include "support/support.hpp"

namespace {

/// A context on all ranks whose error handler returns.
lm::Context with_handler(MPI_Errhandler handler) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  MPI_Comm_set_errhandler(own, handler);
  const lm::Context context{own, {.threads = 1}};
  MPI_Comm_free(&own);
  return context;
}

int handled_errors = 0;

void count_error(MPI_Comm* /*on*/, int* /*code*/, ...) { ++handled_errors; }

constexpr int usual_traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

/// The threads of a team of two that trap.
int trapping_threads() {
  int count = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2) reduction(+ : count)
#endif
  count += int{fegetexcept() == usual_traps};
  return count;
}

void set_traps(bool on) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
  {
    std::feclearexcept(FE_ALL_EXCEPT);
    on ? feenableexcept(usual_traps) : fedisableexcept(usual_traps);
  }
}

/// Two clouds, with a constant column, heaps of equal rows and missing values.
lm::Dataset awkward_rows() {
  const lm::Dataset clouds = two_clouds({0, 400});
  Eigen::MatrixXd x = Eigen::MatrixXd::Ones(400, 3);
  for (Index row = 0; row < 400; ++row) {
    x(row, 0) = row % 9 == 4 ? lm::missing_value : std::round(clouds.x(row, 0));
    x(row, 1) = row < 200 ? 0 : clouds.x(row, 1) * 1e3;
  }
  return {std::move(x), clouds.y, {.missing = lm::Missing::mean}};
}

/// Everything that a host can ask of a model, as text.
template <class Model>
std::string uses_of(const Model& model, const lm::Dataset& data, const Folder& folder) {
  lm::save(model, folder.path() / "model.json");
  Json uses = {lm::load<Model>(folder.path() / "model.json").predict(data), lm::plot(model),
               model.predict_one(std::array{lm::missing_value, 1e30, 1.0})};
  if constexpr (requires { model.probabilities(data); })
    uses.push_back(model.probabilities(data)(4, 0));
  if constexpr (requires { model.density(); }) uses.push_back(model.density()(data.x).size());
  if constexpr (requires { model.tally(data); })
    uses.push_back(model.tally(data).quantisation_error());
  return uses.dump();
}

}  // namespace

TEST_CASE("A failed call to MPI is an exception in every method, never another model", "[mpi]") {
  if (world().size() == 1) return;
  const lm::Dataset own = two_clouds(lm::share({0, 350}, world().size(), world().rank()));
  for (const Method& method : all_methods()) {
    for (const char* function :
         {"MPI_Allreduce", "MPI_Bcast", "MPI_Exscan", "MPI_Alltoall", "MPI_Allgatherv"}) {
      for (int call = 1; call < 300; call *= 5) {
        CAPTURE(method.name, function, call);
        const lm::Context context = with_handler(MPI_ERRORS_RETURN);
        mpi_fault = {function, call};
        const std::string message =
            error_of([&] { return method.from_memory(context, own, 0, {}); });
        if (std::exchange(mpi_fault, {}).countdown > 0) break;
        CHECK(contains(message, std::string{function} + " failed on rank"));
        CHECK_THROWS_AS(method.from_memory(context, own, 0, {}), lm::MpiError);
      }
    }
  }
}

TEST_CASE("A failed send leaves no destructor waiting", "[mpi]") {
  if (world().size() == 1) return;
  const auto check = [](auto talk) {
    const lm::Context context = with_handler(MPI_ERRORS_RETURN);
    mpi_fault = {"MPI_Isend", 1};
    CHECK_ERROR("MPI_Isend failed", context.collectively([&] { talk(context.ranks()); }));
    MPI_Barrier(MPI_COMM_WORLD);
  };
  check([](const lm::Communicator& ranks) { lm::detail::Mailbox<int>{ranks}.post({1}); });
  check([](const lm::Communicator& ranks) { const lm::detail::Mailbox<int> silent{ranks}; });
  check([](const lm::Communicator& ranks) { lm::Packets{ranks, 0, 10}.next(1); });
  check([](const lm::Communicator& ranks) {
    lm::RaggedArray<int> received;
    lm::all_to_all(ranks, std::vector(ranks.size(), std::vector{1}), received);
  });
}

TEST_CASE("A failure of MPI meets the caller's error handler, once", "[mpi]") {
  MPI_Errhandler counter = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &counter);
  const lm::Context context = with_handler(counter);
  MPI_Errhandler_free(&counter);
  if (context.size() == 1) return;
  std::array<char, 1> text{};
  CHECK_ERROR("MPI_Bcast failed",
              lm::detail::broadcast_chars(context.ranks(), text, context.size()));
  CHECK(handled_errors == 1);
}

TEST_CASE("An inter-communicator is refused", "[mpi]") {
  const auto all = world();
  if (all.size() == 1) return;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, all.rank() % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - all.rank() % 2, 0, &between);
  CHECK_ERROR("inter-communicator", lm::Context{between});
  MPI_Comm_free(&between);
  MPI_Comm_free(&half);
}

TEST_CASE("Under a memory limit, MPI is never handed a mapping of a file", "[mpi]") {
  const auto context = world();
  if (context.size() != 2) return;
  const Folder folder;
  const lm::Dataset own =
      lm::agrawal(lm::share({0, 200'000}, 2, context.rank()), {.attributes = 4});
  const lm::DecisionTree<lm::ParallelPolicy<lm::Data>> limited{
      {.max_depth = 2, .memory_limit = 32 << 20, .scratch = folder.path()}};
  mpi_watches_buffers = true;
  const auto trained = limited.train(context, own);
  mpi_watches_buffers = false;
  CHECK(trained.report.scratch_bytes > 1'000'000);
  CHECK(mpi_mapped_buffers == 0);
  CHECK((trained.model == lm::DecisionTree<>{{.max_depth = 2}}.fit(context, own)));
}

TEST_CASE("Every method trains and predicts alike where the host traps floating-point exceptions") {
  const Folder folder;
  const auto context = alone(2);
  const lm::Dataset data = awkward_rows();
  const lm::File file{folder.write("a.csv", lm::csv_header(data) + lm::csv_rows(data)),
                      {.label = "label", .missing = lm::Missing::mean}};
  int observer_traps = 0;
  const auto everything = [&] {
    std::string text;
    for (const Method& method : all_methods())
      text += method
                  .from_file(context, file, 0,
                             [&](const lm::Progress&) { observer_traps = fegetexcept(); })
                  .model;
    return text + uses_of(lm::DecisionTree<>{}.fit(context, data), data, folder) +
           uses_of(lm::ParallelSgd<>{{.epochs = 9}}.fit(context, data), data, folder) +
           uses_of(lm::SparseGridClustering<>{}.fit(context, data), data, folder) +
           uses_of(lm::BackPropagation<>{{.epochs = 2}}.fit(context, data), data, folder) +
           uses_of(lm::SelfOrganizingMap<>{}.fit(context, data), data, folder);
  };
  const std::string expected = everything();
  set_traps(true);
  const int before = trapping_threads();
  const std::string trapped = everything();
  const int after = trapping_threads();
  set_traps(false);
  CHECK((trapped == expected));
  CHECK(after == before);
  CHECK(observer_traps == usual_traps);
}
