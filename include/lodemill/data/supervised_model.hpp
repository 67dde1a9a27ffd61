#pragma once

#include "lodemill/data/conform.hpp"
#include "lodemill/data/detail/novelty.hpp"
#include "lodemill/data/detail/predictions.hpp"

namespace lodemill {

/// The calls that `TreeModel`, `Ensemble`, `LinearModel` and `Network` share. Each of those has the
/// forms of `predict`, `probabilities` and `outputs` that write to the caller's memory, and these
/// return their results. With a `Dataset`, columns and categories are matched by name.
template <class Model, bool Regresses = true>
class SupervisedModel {
 public:
  /// The label of each row.
  [[nodiscard]] std::vector<Label> predict(const Features& x, int threads = 1) const {
    return detail::labels_of(self(), x, threads);
  }
  [[nodiscard]] std::vector<Label> predict(const Dataset& data, int threads = 1) const {
    return predict(matched(data), threads);
  }

  /// For each row, the probability of each class, in the schema's order.
  [[nodiscard]] RowMatrix probabilities(const Features& x, int threads = 1) const {
    return detail::numbers_of(self(), &Model::probabilities, x, self().schema().classes.size(),
                              threads);
  }
  [[nodiscard]] RowMatrix probabilities(const Dataset& data, int threads = 1) const {
    return probabilities(matched(data), threads);
  }

  /// For each row, the predicted targets, or a number for each class.
  [[nodiscard]] RowMatrix outputs(const Features& x, int threads = 1) const
    requires Regresses
  {
    return detail::numbers_of(self(), &Model::outputs, x, self().schema().outputs(), threads);
  }
  [[nodiscard]] RowMatrix outputs(const Dataset& data, int threads = 1) const
    requires Regresses
  {
    return outputs(matched(data), threads);
  }

  /// Whether it was trained with the `novelty` option, as a network for real targets is by default.
  [[nodiscard]] bool has_novelty() const { return !novelty_.empty(); }

  /// How far each row lies from the training rows. Above 1, do not trust its prediction; about 1%
  /// of rows from the training distribution score that high. Takes any values, and throws unless it
  /// `has_novelty`.
  void novelty(const Features& x, ResultView results, int threads = 1) const {
    novelty_.write(self().schema(), x, results, threads);
  }
  [[nodiscard]] std::vector<double> novelty(const Features& x, int threads = 1) const {
    std::vector<double> results(x.rows());
    novelty(x, results, threads);
    return results;
  }
  [[nodiscard]] std::vector<double> novelty(const Dataset& data, int threads = 1) const {
    return novelty(matched(data), threads);
  }
  /// The novelty of one row, such as a `std::array` or `x.row(i)`. Allocates nothing.
  [[nodiscard]] double novelty_one(RowView row) const { return novelty_.of(self().schema(), row); }

  /// @cond
  [[nodiscard]] const detail::Novelty& training_region() const { return novelty_; }
  void set_novelty(detail::Novelty novelty) { novelty_ = std::move(novelty); }
  /// @endcond

  friend bool operator==(const SupervisedModel&, const SupervisedModel&) = default;

 private:
  [[nodiscard]] const Model& self() const { return static_cast<const Model&>(*this); }
  [[nodiscard]] Features matched(const Dataset& data) const {
    return features_of(data, self().schema());
  }

  detail::Novelty novelty_;
};

}  // namespace lodemill
