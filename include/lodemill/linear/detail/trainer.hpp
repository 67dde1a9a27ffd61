#pragma once

#include <concepts>
#include <utility>

#include "lodemill/io/detail/file_rows.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/policy/loader.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/training/detail/memory_rows.hpp"
#include "lodemill/training/trainer.hpp"

namespace lodemill::detail {

/// A trainer whose `Training` draws rows from a `RowSource`.
template <class Training, class Options, class... Policies>
class LinearTrainer : public Trainer<LinearTrainer<Training, Options, Policies...>, Options> {
  using Base = Trainer<LinearTrainer, Options>;
  using Set = PolicySet<mp::mp_list<LoaderPolicy<>, ParallelPolicy<Data>>, Policies...>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;

  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(std::same_as<typename Set::template Chosen<ParallelPolicy>, Data>,
                "A linear model is not divided, so its only ParallelPolicy is Data.");

 public:
  LinearTrainer() = default;
  explicit LinearTrainer(Options options) : Base{std::move(options)} {}

 private:
  friend Base;

  [[nodiscard]] auto run(const Context& context, Dataset data, const Observer& observer) const {
    MemoryRows rows{context, std::move(data)};
    return Training{context, this->options(), rows, observer}.run();
  }

  [[nodiscard]] auto run(const Context& context, const File& file, const Observer& observer) const {
    Stopwatch watch;
    FileRows rows{context, file, open_loader<Loading>, this->options().index,
                  !Training::parses_every_row};
    const double read_seconds = watch.lap();
    auto trained = Training{context, this->options(), rows, observer}.run();
    trained.report.read_seconds = read_seconds;
    return trained;
  }
};

}  // namespace lodemill::detail
