#include <array>
#include <set>
#include <stdexcept>

#include "support/allocations.hpp"
#include "support/methods.hpp"
#include "support/support.hpp"

namespace {

bool same_on_all_ranks(const lm::Context& context, const std::string& own) {
  std::string first = own;
  lm::broadcast(context.ranks(), first);
  return !lm::any_of(context.ranks(), first != own);
}

lm::Dataset own_clouds(const lm::Context& context, Index width = 3) {
  return two_clouds(lm::share({0, 350}, context.size(), context.rank()), width);
}

/// The rows, with one value replaced.
lm::Dataset with_value(lm::Dataset data, double value) {
  Eigen::MatrixXd x(data.rows(), data.x.width());
  data.x.for_each({0, data.rows()},
                  [&](Index row, Index column, double own) { x(row, column) = own; });
  x(2, 1) = value;
  data.x = std::move(x);
  return data;
}

}  // namespace

TEST_CASE("In every method, a fault on one rank is the same error on all, and the next fit works",
          "[mpi]") {
  const auto context = world(2);
  const bool last = context.rank() == context.size() - 1;
  const Folder folder;
  const lm::Dataset own = own_clouds(context);
  const std::string rows = lm::csv_rows(two_clouds({0, 350}));
  const lm::File bad{folder.write("bad.csv", "a,b,c,y\n" + rows + "1,2x,3,0\n" + rows),
                     {.label = "y"}};
  for (const Method& method : all_methods()) {
    CAPTURE(method.name);
    const std::string expected = method.from_memory(context, own, 0, {}).model;
    const auto check_fault = [&](std::string_view part, auto train) {
      const std::string message = error_of(train);
      CAPTURE(message);
      CHECK(contains(message, part));
      CHECK(same_on_all_ranks(context, message));
    };
    const auto train_on = [&](const lm::Dataset& data) {
      return method.from_memory(context, data, 0, {});
    };
    check_fault("bad.csv:352: column \"b\"", [&] { return method.from_file(context, bad, 0, {}); });
    check_fault("column \"x1\"", [&] { return train_on(last ? with_value(own, HUGE_VAL) : own); });
    const bool uses_missing = method.name == "tree" || method.name == "forest" ||
                              method.name == "boost" || method.name == "som";
    check_fault(uses_missing ? "(no error)" : "`missing`",
                [&] { return train_on(last ? with_value(own, std::nan("")) : own); });
    check_fault("seen enough", [&] {
      return method.from_memory(context, own, 0, [&](const lm::Progress&) {
        if (last) throw std::runtime_error{"seen enough"};
      });
    });
    if (context.size() > 1) {
      check_fault("all ranks must agree",
                  [&] { return method.from_memory(context, own, last ? 1 : 0, {}); });
      check_fault("3 features, and others 4",
                  [&] { return train_on(own_clouds(context, last ? 4 : 3)); });
    }
    const auto stopped = method.from_memory(context, own, 0, [&](const lm::Progress&) {
      return last ? lm::Verdict::stop : lm::Verdict::proceed;
    });
    CHECK(stopped.stopped);
    CHECK(same_on_all_ranks(context, stopped.model));
    CHECK((train_on(own).model == expected));
  }
}

TEST_CASE("In every method, any failed allocation on one rank is an error on all", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const lm::Dataset all = two_clouds({0, 350});
  const lm::File file{folder.write("a.csv", lm::csv_header(all) + lm::csv_rows(all)),
                      {.label = "label"}};
  const lm::Dataset own = own_clouds(context);
  for (const Method& method : all_methods()) {
    CAPTURE(method.name);
    // Two ranks try every allocation of the first hundred. More ranks on few cores are slow.
    const Index pace = context.size() == 2 ? 100 : 2;
    std::set<std::string> messages;
    for (Index left = 0, turn = 0; !messages.contains("(no error)");
         left += 1 + left / pace, ++turn) {
      const std::string message = error_of([&] {
        return context.collectively([&] {
          if (context.rank() == context.size() - 1) allocations_left = left;
          const auto outcome = turn % 2 == 0 ? method.from_memory(context, own, 0, {})
                                             : method.from_file(context, file, 0, {});
          allocations_left = -1;
          return outcome;
        });
      });
      allocations_left = -1;
      REQUIRE(same_on_all_ranks(context, message));
      messages.insert(message);
    }
    CHECK(messages == std::set<std::string>{"(no error)", "out of memory"});
  }
}

TEST_CASE("Two halves of a job fit at once, while the host has messages in flight", "[mpi]") {
  const auto whole = world();
  const int half = whole.rank() % 2;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, half, 0, &part);
  const lm::Context context{part, {.threads = 1}};
  // Tags 0 to 3 are the ones that the library uses, on communicators of its own.
  std::array<MPI_Request, 8> requests{};
  const std::array sent{10, 11, 12, 13};
  std::array<int, 4> received{};
  for (int tag = 0; tag < 4; ++tag)
    MPI_Isend(&sent[tag], 1, MPI_INT, (context.rank() + 1) % context.size(), tag, part,
              &requests[tag]);
  const auto methods = all_methods();
  for (std::size_t i = 0; i < methods.size(); ++i) {
    const Method& method = methods[(i + half) % methods.size()];
    CAPTURE(method.name);
    const std::string model = method.from_memory(context, own_clouds(context), half, {}).model;
    CHECK(same_on_all_ranks(context, model));
    if (method.name != "bp" && method.name != "sgd")
      CHECK((model == method.from_memory(alone(), own_clouds(alone()), half, {}).model));
  }
  for (int tag = 0; tag < 4; ++tag)
    MPI_Irecv(&received[tag], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, part, &requests[4 + tag]);
  MPI_Waitall(8, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Comm_free(&part);
  CHECK(received == sent);
}
