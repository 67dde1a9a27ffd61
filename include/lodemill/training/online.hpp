#pragma once

#include "lodemill/training/trainer.hpp"

namespace lodemill {

/// The options of an `Online` learner, beside those of its trainer.
struct OnlineOptions {
  LODEMILL_FIELD(std::optional<Index>, memory,
                 "The most rows that the replay memory keeps, over all ranks; by default 200,000, "
                 "or fewer if they would take over 256 MB") = {};

  void check() const {
    if (!Range{16, Index{1} << 40}.contains(memory.value_or(16)))
      detail::fail("`memory` must be from 16 to 2^40 rows");
  }
};

/// What one call of `Online::train` did. `rows` are all that were ever added, and an epoch is a run
/// of steps on one draw from the memory.
struct OnlineReport : EpochReport {
  using Base = EpochReport;
  LODEMILL_FIELD(Index, steps, "The number of steps of all calls so far") = 0;
  LODEMILL_FIELD(Index, remembered, "The number of rows in the replay memory, over all ranks") = 0;
};

namespace detail {

/// The state behind an `Online` learner. It is an interface so that each training method is
/// compiled once.
template <class Model>
class OnlineState {
 public:
  virtual ~OnlineState() = default;
  virtual void add(const std::function<Dataset()>& rows) = 0;
  virtual OnlineReport train(Index steps, const Observer& observer) = 0;
  virtual void save(const std::filesystem::path& path) const = 0;
  virtual void restore(const std::filesystem::path& path) = 0;
  [[nodiscard]] virtual const Model& model() const = 0;
  [[nodiscard]] virtual bool trained() const = 0;
  [[nodiscard]] virtual Index rows() const = 0;
};

}  // namespace detail

/// Learns from rows that arrive during a run. A trainer's `online` gives one.
///
///     auto learner = BackPropagation<>{{.hidden = {64, 64}}}.online(context);
///     learner.add(x, y);
///     learner.train(50);
///     learner.model().outputs(x, out);
///
/// It trains on draws from a replay memory of bounded size, which holds a uniform sample of all
/// rows and the most recent ones. The ranks divide it, and its content does not depend on them.
template <class Method>
class Online {
 public:
  using Model = typename Method::Model;

  explicit Online(std::unique_ptr<detail::OnlineState<Model>> state) : state_{std::move(state)} {}

  /// Copies this rank's rows, which follow those of the lower ranks. Any or all ranks may have
  /// none. The first rows fix the features and categories; classes may join later. If it throws, no
  /// row was added. Collective.
  void add(const Dataset& data) {
    state_->add([&] { return data; });
  }

  /// Adds rows in the forms that `fit` takes. Collective.
  template <detail::InMemory X, class Y>
  void add(const X& x, const Y& y) {
    state_->add([&] { return detail::dataset_of<Method>(x, y); });
  }
  template <detail::InMemory X>
  void add(const X& x) {
    state_->add([&] { return detail::dataset_of<Method>(x); });
  }

  /// Takes `steps` training steps, over which the learning rate falls to 0. It does nothing before
  /// there are rows, or for a classifier two classes. Its time does not grow with the rows so far.
  /// Collective.
  OnlineReport train(Index steps, const Observer& observer = {}) {
    return state_->train(steps, observer);
  }

  /// The model after the last `train`, on every rank. The reference lasts as long as the learner,
  /// and sees later training. Local.
  [[nodiscard]] const Model& model() const { return state_->model(); }

  /// Whether the `model` can predict.
  [[nodiscard]] bool trained() const { return state_->trained(); }

  /// The number of rows that all ranks have added.
  [[nodiscard]] Index rows() const { return state_->rows(); }

  /// Stores the whole state atomically, from the first rank. Collective.
  void save(const std::filesystem::path& path) const { state_->save(path); }

  /// Replaces the state by one that a learner with the same options saved, on any number of ranks.
  /// If it throws, the learner is as it was. Collective.
  void restore(const std::filesystem::path& path) { state_->restore(path); }

 private:
  std::unique_ptr<detail::OnlineState<Model>> state_;
};

}  // namespace lodemill
