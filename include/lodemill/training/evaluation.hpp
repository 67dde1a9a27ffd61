#pragma once

#include "lodemill/core/random.hpp"
#include "lodemill/data/conform.hpp"
#include "lodemill/training/scores.hpp"

namespace lodemill {

/// How well a supervised model does on some rows. One of the two parts is empty.
struct Evaluation {
  /// `schema` is the model's.
  explicit Evaluation(const Schema& schema)
      : classes{schema.classes}, targets{std::ssize(schema.targets)} {}

  /// Scores a batch of rows. Local.
  template <class Model>
  void add(const Model& model, const Dataset& data, int threads = 1) {
    if (data.rows() == 0) return;
    if constexpr (requires { model.outputs(data); }) {
      if (!targets.targets.empty()) return targets.add(model.outputs(data, threads), data.targets);
    }
    classes.add(model.predict(data, threads), data, class_values(model, data, threads));
  }

  /// The accuracy, or the mean R squared of the targets.
  [[nodiscard]] double score() const {
    double sum = classes.accuracy().value_or(0);
    for (const TargetScore& each : targets.targets)
      sum += each.r_squared().value_or(0) / static_cast<double>(targets.targets.size());
    return sum;
  }

  Scores classes;
  TargetScores targets;
};

/// The evaluation of all ranks' rows together. Collective.
inline Evaluation combine(const Context& context, Evaluation own) {
  own.classes = combine(context, own.classes);
  own.targets = combine(context, own.targets);
  return own;
}

/// How well `model` predicts all ranks' rows. Collective.
template <class Model>
Evaluation evaluate(const Context& context, const Model& model, const Dataset& data) {
  return context.collectively([&] {
    Evaluation own{model.schema()};
    own.add(model, data, context.threads());
    return combine(context, std::move(own));
  });
}

namespace detail {

/// Calls `use(training, held_out)` for each fold. Collective.
LODEMILL_API void for_each_fold(const Context& context, const Dataset& data, Index folds,
                                std::uint64_t seed,
                                const std::function<void(const Dataset&, const Dataset&)>& use);

/// For each feature, by how much `score(rows)` falls when its values are shuffled. Collective.
LODEMILL_API std::vector<double> shuffling_losses(
    const Context& context, const Dataset& data, const Schema& schema, std::uint64_t seed,
    const std::function<double(const Dataset&)>& score);

}  // namespace detail

/// Scores each of all ranks' rows by a model that was trained on the other `folds`. Each fold has
/// an even share of every class, and does not depend on the number of ranks. Collective.
template <class Trainer>
Evaluation cross_validate(const Context& context, const Trainer& trainer, const Dataset& data,
                          Index folds = 5, std::uint64_t seed = default_seed) {
  return context.collectively([&] {
    if constexpr (requires { trainer.options().checkpoint; }) {
      if (!trainer.options().checkpoint.empty())
        detail::fail("the folds of a cross-validation cannot share a `checkpoint`");
    }
    std::unique_ptr<Evaluation> own;
    detail::for_each_fold(context, data, folds, seed,
                          [&](const Dataset& training, const Dataset& held_out) {
                            const auto model = trainer.fit(context, training);
                            if (!own) own = std::make_unique<Evaluation>(model.schema());
                            own->add(model, held_out, context.threads());
                          });
    return combine(context, std::move(*own));
  });
}

/// For each of the model's features, by how much `Evaluation::score` falls when its values are
/// shuffled among all ranks' rows, which should be ones that training did not see. It predicts the
/// rows once for each feature, and takes at most 10,000 features. Collective.
template <class Model>
std::vector<double> permutation_importance(const Context& context, const Model& model,
                                           const Dataset& data, std::uint64_t seed = default_seed) {
  return detail::shuffling_losses(context, data, model.schema(), seed, [&](const Dataset& rows) {
    Evaluation own{model.schema()};
    if (own.targets.targets.empty() && rows.rows() > 0)
      own.classes.add(model.predict(rows, context.threads()), rows);
    else
      own.add(model, rows, context.threads());
    return combine(context, std::move(own)).score();
  });
}

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/training/detail/evaluation_impl.hpp"
#endif
