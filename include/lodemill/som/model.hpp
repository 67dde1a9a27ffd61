#pragma once

#include "lodemill/data/detail/predictions.hpp"
#include "lodemill/data/preprocessor.hpp"
#include "lodemill/io/model_file.hpp"
#include "lodemill/som/lattice.hpp"
#include "lodemill/som/tally.hpp"

namespace lodemill {

namespace detail {
class MapSearch;
}

/// The contents of a `SomModel`.
struct SomParts {
  Preprocessor preprocessor = {};  ///< Keeps missing values; scales but does not centre.
  Lattice lattice = {};
  Neighbourhood neighbourhood = Neighbourhood::gaussian;
  std::vector<double> units = {};  ///< The codebook, row-major, in the preprocessor's scale.
  std::vector<Index> hits = {};    ///< The number of training rows that each unit matched best.
  std::vector<Label> labels = {};  ///< Empty, or each unit's majority label or `no_label`.

  friend bool operator==(const SomParts&, const SomParts&) = default;
};

/// A self-organising map. A plain value: it needs no MPI, and threads may share one.
///
/// Searches are exact, leave missing values out of the distances, and take bounded memory beyond
/// their result. The first batch with a missing value allocates a copy of the map in floats.
class SomModel {
 public:
  static constexpr std::string_view kind = "som";

  /// An untrained model. Predicting with it throws.
  SomModel() = default;

  /// Throws unless the parts fit each other.
  LODEMILL_API explicit SomModel(SomParts parts);

  /// The best and the second-best unit of each row.
  [[nodiscard]] LODEMILL_API std::vector<Match> match(const Features& x, int threads = 1) const;
  [[nodiscard]] std::vector<Match> match(const Dataset& data, int threads = 1) const {
    return match(features_of(data, schema()), threads);
  }

  /// The index of each row's best matching unit, or `no_unit`.
  LODEMILL_API void predict(const Features& x, ResultView units, int threads = 1) const;

  [[nodiscard]] std::vector<Label> predict(const Features& x, int threads = 1) const {
    return detail::labels_of(*this, x, threads);
  }

  [[nodiscard]] std::vector<Label> predict(const Dataset& data, int threads = 1) const {
    return predict(features_of(data, schema()), threads);
  }

  /// Matches one row, such as a `std::array` or `x.row(i)`. Does not allocate up to 4,096 features.
  [[nodiscard]] LODEMILL_API Match match_one(RowView row) const;

  [[nodiscard]] Label predict_one(RowView row) const { return match_one(row).best; }

  /// The label of each row's nearest labelled unit, or `no_label` if all its values are missing.
  [[nodiscard]] LODEMILL_API std::vector<Label> classify(const Features& x, int threads = 1) const;

  [[nodiscard]] std::vector<Label> classify(const Dataset& data, int threads = 1) const {
    return classify(features_of(data, schema()), threads);
  }

  /// The hit counts and errors of `data` on this map, and its label votes if it has labels.
  [[nodiscard]] MapTally tally(const Dataset& data, int threads = 1) const {
    MapTally result{lattice()};
    result.add(match(data, threads), data.y);
    return result;
  }

  [[nodiscard]] MapTally tally(const Features& x, int threads = 1) const {
    return tally(Dataset{x}, threads);
  }

  /// Each unit's weight vector as a row, in the data's original scale.
  [[nodiscard]] RowMatrix codebook() const {
    RowMatrix vectors{lattice().units(), width()};
    for (Index unit = 0; unit < vectors.rows(); ++unit) {
      for (Index i = 0; i < width(); ++i)
        vectors.row(unit)[i] = vector_of(unit)[i] / parts_.preprocessor.scaling().scales[i];
    }
    return vectors;
  }

  /// Each unit's mean distance to its neighbours' vectors. High values mark cluster borders.
  [[nodiscard]] LODEMILL_API std::vector<double> u_matrix() const;

  [[nodiscard]] const SomParts& parts() const { return parts_; }
  [[nodiscard]] const Schema& schema() const { return parts_.preprocessor.schema(); }
  [[nodiscard]] const Lattice& lattice() const { return parts_.lattice; }
  [[nodiscard]] Index width() const { return schema().width; }
  [[nodiscard]] std::span<const Index> hits() const { return parts_.hits; }
  [[nodiscard]] std::span<const Label> unit_labels() const { return parts_.labels; }

  /// Moves the parts out of the model.
  SomParts take() && { return std::move(parts_); }

  friend bool operator==(const SomModel& a, const SomModel& b) { return a.parts_ == b.parts_; }

 private:
  [[nodiscard]] const double* vector_of(Index unit) const {
    return parts_.units.data() + unit * width();
  }

  SomParts parts_;
  std::shared_ptr<const detail::MapSearch> search_;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/som/detail/model_impl.hpp"
#endif
