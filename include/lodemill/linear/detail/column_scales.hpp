#pragma once

#include "lodemill/linear/detail/batch.hpp"
#include "lodemill/linear/detail/column_map.hpp"
#include "lodemill/linear/detail/rotation.hpp"

namespace lodemill::detail {

/// SGD's diagonal preconditioner: a column times s learns at s^2 times the rate.
///
/// For a column that a fraction f of the rows have, with a mean square m there, s^2 = 1 / (m
/// sqrt(f)). So all dense columns get one size, and rare ones gain as they do in AdaGrad.
class ColumnScales {
 public:
  ColumnScales() = default;

  /// No s^2 is above `most`. A column that the `pilot` rows lack is taken to be of the usual size.
  ColumnScales(const Batch& pilot, double most) {
    ColumnMap map;
    Columns magnitudes;
    // For wide, dense rows, a million values are a large enough sample.
    const Index seen = pilot.width == 0
                           ? pilot.rows()
                           : std::min(pilot.rows(), std::max<Index>(500, (1 << 20) / pilot.width));
    for (Index i = 0; i < seen; ++i) {
      pilot[i * pilot.rows() / seen].for_each([&](Index column, double value) {
        if (value == 0) return;
        const auto place = map(static_cast<std::int32_t>(column));
        if (place == std::ssize(magnitudes)) magnitudes.emplace_back();
        magnitudes[place].push_back(std::abs(value));
      });
    }
    std::vector<double> squares;
    for (auto& own : magnitudes) {
      const double limit = outlier_size(own);
      double sum = 0;
      for (const double size : own) sum += std::pow(std::min(size, limit), 2);
      squares.push_back(sum / static_cast<double>(own.size()));
    }
    const auto scale_for = [&](double square, Index rows) {
      const double fraction = static_cast<double>(rows) / static_cast<double>(seen);
      return std::sqrt(std::min(most, 1 / (square * std::sqrt(fraction))));
    };
    auto sorted = squares;
    const double usual = nth_smallest(sorted, sorted.size() / 2);
    unseen_ = scale_for(usual, 1);
    scales_.assign(std::ranges::max(map.columns()) + 1, unseen_);
    for (std::size_t place = 0; place < squares.size(); ++place) {
      // A few values say little about a column's size, unless they are large.
      const Index rows = std::ssize(magnitudes[place]);
      scales_[map.columns()[place]] =
          scale_for(rows < 4 ? std::max(usual, squares[place]) : squares[place], rows);
    }
  }

  [[nodiscard]] bool empty() const { return scales_.empty(); }

  double operator[](Index column) const {
    return column < std::ssize(scales_) ? scales_[column] : unseen_;
  }

 private:
  std::vector<double> scales_;
  double unseen_ = 1;
};

}  // namespace lodemill::detail
