#pragma once

#include "lodemill/core/observer.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/io/read.hpp"
#include "lodemill/io/shared_files.hpp"
#include "lodemill/policy/detail/selection.hpp"
#include "lodemill/training/evaluation.hpp"

namespace lodemill {

namespace detail {

/// A file to train on, or else a way to get this rank's rows. A file brings its reader, so that a
/// header-only program that trains from memory does not compile one.
struct TrainingInput {
  const File* file = nullptr;
  OpenLoader loader = nullptr;
  decltype(&read_file) read = nullptr;            ///< To hold all rows.
  decltype(&open_file_rows) open_rows = nullptr;  ///< To stream them.
  std::function<Dataset()> rows = {};
};

/// What `Trainer` needs to know of a method, which derives from this. The method's entry point is
/// an overload of `train_method` for its options.
template <class OwnOptions, class OwnModel, class OwnReport>
struct MethodTraits {
  using Options = OwnOptions;
  using Model = OwnModel;
  using Result = Trained<OwnModel, OwnReport>;
  using TableValue = void;                     ///< The value type of its table, or void.
  static constexpr bool divides_model = true;  ///< If not, its only `ParallelPolicy` is `Data`.
  static constexpr bool needs_labels = true;
  static constexpr bool streams_rows = false;   ///< It fetches a file's rows as it needs them.
  static constexpr bool takes_targets = false;  ///< Whether it supports regression.
};

template <class X>
concept InMemory = !std::convertible_to<X, File> && !std::same_as<X, Dataset>;

template <class X>
Features checked_features(const X& x) {
  static_assert(std::convertible_to<X, Features>,
                "Pass the features as an Eigen matrix of floats or doubles, as lm::columns(a, b, "
                "c), or as lm::members(structs, &Struct::a, &Struct::b).");
  if constexpr (std::convertible_to<X, Features>)
    return x;
  else
    return {};
}

/// The rows that a `Method` is given as features, and labels or targets.
template <class Method, class X, class Y>
Dataset dataset_of(const X& x, const Y& y) {
  constexpr bool targets = Method::takes_targets && RealTargets<Y>;
  static_assert(LabelRange<Y> || targets,
                "Labels are classes, so pass integers in one array, such as a std::vector<int>; a "
                "linear method takes no real targets.");
  if constexpr (LabelRange<Y>)
    return {checked_features(x), y};
  else if constexpr (std::convertible_to<Y, Features>)
    return {checked_features(x), Features{y}};
  else if constexpr (targets)
    return {checked_features(x), columns(y)};
  else
    return {};
}

template <class Method, class X>
Dataset dataset_of(const X& x) {
  static_assert(!Method::needs_labels,
                "This method learns from labels, so pass them after the features, as in "
                "fit(context, x, y).");
  return Dataset{checked_features(x)};
}

}  // namespace detail

/// The interface of every trainer, such as `DecisionTree` or `BackPropagation`.
///
/// `train` returns the model and a report, and `fit` only the model. Both are collective. They
/// throw an `Error` on every rank if the options or the data are unusable on any, or if the options
/// differ between ranks. An `observer` sees the progress, and may stop the run.
template <class Method, class... Given>
class Trainer {
 public:
  using Options = typename Method::Options;
  using Model = typename Method::Model;
  using Result = typename Method::Result;

  explicit Trainer(Options options) : options_{std::move(options)} {}

  [[nodiscard]] const Options& options() const { return options_; }

  /// Trains on a file that all ranks can read.
  [[nodiscard]] Result train(const Context& context, const File& file,
                             const Observer& observer = {}) const {
    return run(context, input_of(file), observer);
  }

  /// Trains on this rank's rows. Rows are ordered by rank; shares may be uneven or empty.
  [[nodiscard]] Result train(const Context& context, const Dataset& data,
                             const Observer& observer = {}) const {
    return run(context, {.rows = [&] { return data; }}, observer);
  }

  /// Trains on this rank's rows. `x` is an Eigen matrix, `columns(...)` or `members(...)`, and `y`
  /// has an integer label for each row. For a method that can regress, `y` may instead be
  /// regression targets: a matrix, `columns(...)` or one array.
  template <detail::InMemory X, class Y>
    requires(!std::convertible_to<Y, Observer>)
  [[nodiscard]] Result train(const Context& context, const X& x, const Y& y,
                             const Observer& observer = {}) const {
    return run(context, {.rows = [&] { return detail::dataset_of<Method>(x, y); }}, observer);
  }

  /// Trains on this rank's rows without labels, for the clustering and the SOM.
  template <detail::InMemory X>
  [[nodiscard]] Result train(const Context& context, const X& x,
                             const Observer& observer = {}) const {
    return run(context, {.rows = [&] { return detail::dataset_of<Method>(x); }}, observer);
  }

  [[nodiscard]] Model fit(const Context& context, const File& file,
                          const Observer& observer = {}) const {
    return train(context, file, observer).model;
  }

  [[nodiscard]] Model fit(const Context& context, const Dataset& data,
                          const Observer& observer = {}) const {
    return train(context, data, observer).model;
  }

  template <detail::InMemory X, class Y>
    requires(!std::convertible_to<Y, Observer>)
  [[nodiscard]] Model fit(const Context& context, const X& x, const Y& y,
                          const Observer& observer = {}) const {
    return train(context, x, y, observer).model;
  }

  template <detail::InMemory X>
  [[nodiscard]] Model fit(const Context& context, const X& x, const Observer& observer = {}) const {
    return train(context, x, observer).model;
  }

 protected:
  static detail::Policies policies() {
    detail::Policies chosen{Parallel::shape, Table::divided};
    if constexpr (std::same_as<TableValue, bool>)
      chosen.make_bool_table = detail::make_table<Table, bool>;
    if constexpr (std::same_as<TableValue, double>)
      chosen.make_double_table = detail::make_table<Table, double>;
    return chosen;
  }

  static detail::TrainingInput input_of(const File& file) {
    if constexpr (Method::streams_rows)
      return {&file, detail::open_loader<Loading>, detail::read_file, detail::open_file_rows};
    else
      return {&file, detail::open_loader<Loading>, detail::read_file};
  }

 private:
  Result run(const Context& context, const detail::TrainingInput& input,
             const Observer& observer) const {
    return train_method(context, options_, policies(), input, observer);
  }

  using TableValue = typename Method::TableValue;
  using Set = detail::PolicySet<
      boost::mp11::mp_list<TablePolicy<>, LoaderPolicy<>,
                           ParallelPolicy<std::conditional_t<Method::divides_model, Hybrid, Data>>>,
      Given...>;
  using Table = typename Set::template Chosen<TablePolicy>;
  using Loading = typename Set::template Chosen<LoaderPolicy>;
  using Parallel = typename Set::template Chosen<ParallelPolicy>;

  static_assert(!std::is_void_v<TableValue> ||
                    (!boost::mp11::mp_similar<Given, TablePolicy<>>::value && ...),
                "This method has no table, so it takes no TablePolicy.");
  static_assert(TablePlacement<Table>,
                "TablePolicy takes Replicated, Distributed or a TablePlacement.");
  static_assert(Loader<Loading>, "LoaderPolicy takes Stream, Indexed, Mapped or a Loader.");
  static_assert(Layout<Parallel>, "ParallelPolicy takes Data, Node, Hybrid or a Layout.");
  static_assert(Method::divides_model || std::same_as<Parallel, Data>,
                "This method divides only its rows, so its only ParallelPolicy is Data.");

  Options options_;
};

}  // namespace lodemill
