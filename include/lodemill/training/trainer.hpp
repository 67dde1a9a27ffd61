#pragma once

#include <utility>

#include "lodemill/core/observer.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/parallel/context.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

/// The calls that every trainer has. `Method` derives from it, and supplies `run` for a
/// `Dataset` and for a `File`.
///
/// All are collective. They throw an `Error` on every rank if the options or the data are unusable
/// on any, or if the options differ between ranks.
template <class Method, class Options>
class Trainer {
 public:
  Trainer() = default;
  explicit Trainer(Options options) : options_{std::move(options)} {}

  [[nodiscard]] const Options& options() const { return options_; }

  /// Trains on a file that all ranks can read, and returns the model and a report.
  [[nodiscard]] auto train(const Context& context, const File& file,
                           const Observer& observer = {}) const {
    return timed(context, [&] { return method().run(context, file, observer); });
  }

  /// Trains on this rank's rows. Rows are ordered by rank; shares may be uneven or empty.
  [[nodiscard]] auto train(const Context& context, const Dataset& data,
                           const Observer& observer = {}) const {
    return timed(context, [&] { return method().run(context, data, observer); });
  }

  /// The same, for an Eigen matrix or `columns(...)`, and a whole-number label for each row.
  template <std::convertible_to<Features> X, LabelRange Y>
  [[nodiscard]] auto train(const Context& context, const X& x, const Y& y,
                           const Observer& observer = {}) const {
    return timed(context, [&] { return method().run(context, Dataset{x, y}, observer); });
  }

  /// As `train`, but returns only the model.
  [[nodiscard]] auto fit(const Context& context, const File& file,
                         const Observer& observer = {}) const {
    return train(context, file, observer).model;
  }

  [[nodiscard]] auto fit(const Context& context, const Dataset& data,
                         const Observer& observer = {}) const {
    return train(context, data, observer).model;
  }

  template <std::convertible_to<Features> X, LabelRange Y>
  [[nodiscard]] auto fit(const Context& context, const X& x, const Y& y,
                         const Observer& observer = {}) const {
    return train(context, x, y, observer).model;
  }

 protected:
  /// For a method that holds all rows in memory: `run(read())`, with the reading in the report.
  template <class Read, class Run>
  static auto read_and_run(Read read, Run run) {
    Stopwatch watch;
    Dataset data = read();
    const double read_seconds = watch.lap();
    const auto notes = std::exchange(data.notes, {});
    const auto warnings = std::exchange(data.warnings, {});
    auto trained = run(std::move(data));
    trained.report.read_seconds = read_seconds;
    trained.report.notes.insert(trained.report.notes.begin(), notes.begin(), notes.end());
    trained.report.warnings.insert(trained.report.warnings.begin(), warnings.begin(),
                                   warnings.end());
    return trained;
  }

  /// `run` on rows in memory.
  [[nodiscard]] auto run_on(const Context& context, Dataset data, const Observer& observer) const {
    return method().run(context, std::move(data), observer);
  }

  template <class Run>
  auto timed(const Context& context, Run run) const {
    const detail::MaskedTraps masked;
    return context.collectively([&] {
      Stopwatch watch;
      options_.check();
      require_same(context.ranks(), options_.to_json());
      auto trained = run();
      trained.report.fit_seconds = watch.lap() - trained.report.read_seconds;
      return trained;
    });
  }

 private:
  [[nodiscard]] const Method& method() const { return static_cast<const Method&>(*this); }

  Options options_;
};

/// The same, for a method that also trains on rows without labels.
template <class Method, class Options>
class UnlabelledTrainer : public Trainer<Method, Options> {
  using Base = Trainer<Method, Options>;

 public:
  using Base::Base;
  using Base::fit;
  using Base::train;

  template <std::convertible_to<Features> X>
  [[nodiscard]] auto train(const Context& context, const X& x,
                           const Observer& observer = {}) const {
    return this->timed(context, [&] { return this->run_on(context, Dataset{x}, observer); });
  }

  template <std::convertible_to<Features> X>
  [[nodiscard]] auto fit(const Context& context, const X& x, const Observer& observer = {}) const {
    return train(context, x, observer).model;
  }
};

}  // namespace lodemill::detail
