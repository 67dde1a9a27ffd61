#include <lodemill/data/agrawal.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/tree.hpp>
#include <lodemill/tree/detail/training.hpp>
#include <string>
#include <vector>

#include "support/random_data.hpp"
#include "support/support.hpp"

namespace {

template <class... Lists, class Use>
void for_each_combination(Use use) {
  namespace mp = boost::mp11;
  using Trainers = mp::mp_product<lm::DecisionTree, Lists...>;
  mp::mp_for_each<mp::mp_transform<mp::mp_identity, Trainers>>(
      [&]<class Each>(Each) { use.template operator()<typename Each::type>(); });
}

using TablePolicies =
    boost::mp11::mp_list<lm::TablePolicy<lm::Replicated>, lm::TablePolicy<lm::Distributed>>;
using LoaderPolicies =
    boost::mp11::mp_list<lm::LoaderPolicy<lm::Stream>, lm::LoaderPolicy<lm::Indexed>,
                         lm::LoaderPolicy<lm::Mapped>>;
using ParallelPolicies =
    boost::mp11::mp_list<lm::ParallelPolicy<lm::Data>, lm::ParallelPolicy<lm::Node>,
                         lm::ParallelPolicy<lm::Hybrid>>;

/// A user's table, which counts its writes.
struct Counting {
  static constexpr bool divided = true;
  static inline int writes = 0;

  template <class Value>
  struct Table : lm::Distributed::Table<Value> {
    using lm::Distributed::Table<Value>::Table;
    void assign(std::span<const lm::Record> keys, std::span<const lm::Cell<Value>> values) {
      ++writes;
      lm::Distributed::Table<Value>::assign(keys, values);
    }
  };
};

/// A user's loader, which keeps the file in memory.
struct InMemory : lm::Stream {
  explicit InMemory(const std::filesystem::path& path) : Stream{path}, text{content_of(path)} {}
  void read(lm::Range bytes, const lm::TextVisitor& visit) const {
    visit(text.substr(bytes.begin, bytes.size()));
  }
  std::string text;
};

}  // namespace

TEST_CASE("the model file is the same for all ranks, threads and policies", "[mpi]") {
  const Folder folder;
  for (const Index rows : {3, 1500}) {
    const auto data = random_rows(1, {0, rows}, 3);
    const auto path = folder.write("train.csv", lm::csv_header(data) + lm::csv_rows(data));
    const lm::TreeOptions options{.prune = lm::Prune::none};
    const auto expected = lm::to_text(lm::DecisionTree<>{options}.fit(alone(), path));
    for (const int threads : {1, 2}) {
      const auto context = world(threads);
      for_each_combination<ParallelPolicies, LoaderPolicies, TablePolicies>([&]<class Trainer>() {
        CHECK((lm::to_text(Trainer{options}.fit(context, path)) == expected));
      });
    }
  }
}

TEST_CASE("the model is the same on every grid, wherever small nodes begin", "[mpi]") {
  const auto context = world(2);
  const std::vector<lm::TreeOptions> variants = {
      {.criterion = lm::Entropy{}, .max_depth = 7, .class_weights = {.balanced = true}},
      {.criterion = lm::ChiSquare{},
       .min_leaf = 4,
       .category_split = lm::CategorySplit::multiway,
       .prune = lm::Prune::none}};
  // The first rank has no rows, and the last has most.
  const auto start = [&](Index rank) {
    return rank == context.size() ? 2000 : std::max<Index>(0, rank - 1) * 150;
  };
  for (Index variant = 0; variant < 2; ++variant) {
    auto options = variants[variant];
    const auto expected =
        lm::DecisionTree<>{options}.fit(alone(), random_rows(2, {0, 2000}, 2 + 3 * variant));
    const auto own =
        random_rows(2, {start(context.rank()), start(context.rank() + 1)}, 2 + 3 * variant);
    for (int model = 1; model <= context.size(); ++model) {
      if (context.size() % model != 0) continue;
      options.shape = {context.size() / model, model};
      for (const Index small : {0, 10, 2000}) {
        using lm::detail::make_table;
        const auto table =
            small == 10 ? make_table<lm::Distributed, bool> : make_table<lm::Replicated, bool>;
        const lm::detail::Policies policies{.choose_shape = lm::Hybrid::shape,
                                            .make_bool_table = table};
        const auto trained = context.collectively([&] {
          return lm::detail::TreeTraining{context, options, policies, own, {}, small}.run();
        });
        CHECK((trained.model == expected));
      }
    }
  }
}

TEST_CASE("ranks that read files of their own agree on names", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const auto all = random_rows(3, {0, 20 * context.size()}, 4);
  const auto expected = lm::DecisionTree<>{{.prune = lm::Prune::none}}.fit(
      alone(), folder.write("all.csv", lm::csv_header(all) + lm::csv_rows(all)));

  const auto own = random_rows(3, lm::share({0, all.rows()}, context.size(), context.rank()), 4);
  const auto path = folder.path() / std::to_string(context.rank());
  lm::write_file(path, lm::csv_header(own) + lm::csv_rows(own));
  CHECK((lm::DecisionTree<>{{.prune = lm::Prune::none}}.fit(context, lm::read(alone(), path)) ==
         expected));
}

TEST_CASE("with a distributed table, a rank's lists and table shrink as 1/P", "[mpi]") {
  const auto context = world();
  const lm::Range all{0, 100'000};
  const lm::DecisionTree<lm::TablePolicy<lm::Distributed>> trainer{{.max_depth = 6}};
  const auto [model, report] =
      trainer.train(context, lm::agrawal(lm::share(all, context.size(), context.rank())));
  const auto single = trainer.train(alone(), lm::agrawal(all));
  CHECK((model == single.model));
  CHECK(report.shape == lm::Shape{context.size(), 1});
  CHECK(report.list_bytes * context.size() <= single.report.list_bytes * 11 / 10);
  CHECK(report.table_bytes <= single.report.table_bytes / context.size() + 1);
}

TEST_CASE("a user's own table and loader work unchanged", "[mpi]") {
  const Folder folder;
  const auto data = random_rows(4, {0, 500}, 2);
  const auto path = folder.write("train.csv", lm::csv_header(data) + lm::csv_rows(data));
  const lm::DecisionTree<lm::LoaderPolicy<InMemory>, lm::TablePolicy<Counting>> trainer;
  CHECK((trainer.fit(world(), path) == lm::DecisionTree<>{}.fit(alone(), data)));
  CHECK(Counting::writes > 0);
}

TEST_CASE("an observer on one rank stops all, with the levels so far", "[mpi]") {
  const auto context = world();
  const auto own = lm::agrawal(lm::share({0, 5000}, context.size(), context.rank()));
  std::vector<double> fractions;
  const auto watch = [&](const lm::Progress& progress) {
    fractions.push_back(progress.fraction);
    return progress.step == 3 && context.rank() == context.size() - 1 ? lm::Verdict::stop
                                                                      : lm::Verdict::proceed;
  };
  const auto [model, report] = lm::DecisionTree<>{}.train(context, own, watch);
  CHECK(report.stopped);
  CHECK(fractions.size() == 4);
  CHECK(std::ranges::is_sorted(fractions));
  CHECK((model == lm::DecisionTree<>{{.max_depth = 3}}.fit(context, own)));
}
