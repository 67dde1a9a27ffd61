#pragma once

#include "lodemill/kernels/detail/product.hpp"
#include "lodemill/linear/detail/axis_gains.hpp"
#include "lodemill/training/detail/column_summary.hpp"

namespace lodemill::detail {

/// The size beyond which a column's value is an outlier: 3 times the 90th percentile of its
/// non-zero `magnitudes`, which are reordered.
inline double outlier_size(std::vector<double>& magnitudes) {
  return magnitudes.empty() ? 0 : 3 * nth_smallest(magnitudes, magnitudes.size() * 9 / 10);
}

/// Rotates strongly correlated columns onto their principal axes. A rotation leaves the penalty,
/// and so the solution, as it is; but afterwards a step size for each column is all that a solver
/// needs to converge quickly.
///
/// Standardising two wide columns can make their difference so narrow that the penalty suppresses
/// its weight. Such an axis is widened again, but never beyond its width in the raw data.
class Rotation {
 public:
  Rotation() = default;

  /// Similar columns form blocks, and a block is rotated if the others explain 90% of one of its
  /// columns, or 25% where it is so small that rotating costs next to nothing.
  Rotation(ColumnSample sample, bool large_blocks) {
    shorten_outlying_rows(sample.values);
    const Index most = std::clamp<Index>(std::ssize(sample.classes) / 2, 8,
                                         large_blocks ? max_block : block_size(sample));
    const Index blocks = ceil_div(std::ssize(sample.columns), most);
    if (blocks > 1) sample = by_similarity(std::move(sample));
    for (Index block = 0; block < blocks; ++block) {
      const Range own = share({0, std::ssize(sample.columns)}, blocks, block);
      Columns factor = gram_factor(std::span{sample.values}.subspan(own.begin, own.size()));
      bool correlated = false;
      for (Index j = 0; j < own.size(); ++j) {
        const auto& values = sample.values[own.begin + j];
        correlated = correlated || factor[j][j] * factor[j][j] <
                                       (own.size() <= 16 ? 0.75 : 0.1) * dot(values, values);
      }
      if (!correlated) continue;
      const Columns& axes = blocks_.emplace_back(eigenvectors(std::move(factor)));
      std::ranges::copy(axis_gains(axes, sample, own.begin), std::back_inserter(gains_));
      panels_.push_back(in_panels<double>(own.size(), own.size(), [&](Index i, Index axis) {
        return gains_[size() + axis] * axes[axis][i];
      }));
      columns_.insert(columns_.end(), sample.columns.begin() + own.begin,
                      sample.columns.begin() + own.end);
    }
    slots_.assign(columns_.empty() ? 0 : std::ranges::max(columns_) + 1, -1);
    for (std::int32_t slot = 0; slot < size(); ++slot) slots_[columns_[slot]] = slot;
  }

  /// The number of rotated columns.
  [[nodiscard]] Index size() const { return std::ssize(columns_); }

  /// The rotated columns, and a column's place among them, or -1.
  [[nodiscard]] std::span<const std::int32_t> columns() const { return columns_; }
  [[nodiscard]] Index slot_of(Index column) const {
    return column < std::ssize(slots_) ? slots_[column] : -1;
  }

  /// Rotates `rows` rows of the values of `columns()`. A row of `out` needs a panel of room after
  /// them.
  void apply(Index rows, Strided<const double> values, Strided<double> out) const {
    Index first = 0;
    for (std::size_t block = 0; block < blocks_.size(); first += std::ssize(blocks_[block++])) {
      const Index width = std::ssize(blocks_[block]);
      LODEMILL_KERNEL(multiply_panels<double>)
      (rows, width, width, {values.data + first, values.stride, 1}, panels_[block].data(),
       out.from(0, first));
    }
  }

  /// The weights of the rotated columns, for those of the original ones.
  [[nodiscard]] std::vector<double> rotate(std::span<const double> weights) const {
    std::vector<double> rotated(weights.begin(), weights.end());
    rotated.resize(std::max(weights.size(), slots_.size()));
    std::vector<double> own(2 * size() + panel_width<double>);
    for (Index slot = 0; slot < size(); ++slot) own[slot] = rotated[columns_[slot]];
    apply(1, {own.data(), 0}, {own.data() + size(), 0});
    for (Index slot = 0; slot < size(); ++slot)
      rotated[columns_[slot]] = own[size() + slot] / (gains_[slot] * gains_[slot]);
    return rotated;
  }

  /// The inverse of `rotate`.
  [[nodiscard]] std::vector<double> undo(std::vector<double> weights) const {
    weights.resize(std::max(weights.size(), slots_.size()));
    for (Index slot = 0; slot < size(); ++slot) weights[columns_[slot]] *= gains_[slot];
    auto columns = columns_.begin();
    for (const Columns& axes : blocks_) {
      std::vector<double> sums(axes.size());
      for (Index k = 0; k < std::ssize(axes); ++k)
        add_scaled(axes[k], weights[columns[k]], sums.data());
      for (const double sum : sums) weights[*columns++] = sum;
    }
    return weights;
  }

 private:
  /// Rotating a row of this many columns costs about as much as parsing it.
  static constexpr Index max_block = 256;

  /// The most columns in a block, where large ones do not speed the solver up enough. They are
  /// still needed where standardising may have narrowed an axis, which small blocks would miss.
  static Index block_size(const ColumnSample& sample) {
    return std::ssize(sample.columns) > max_block && std::ranges::min(sample.scales) >= 1
               ? 64
               : max_block;
  }

  /// Orders all columns but the first by their correlation with one random vector. Columns that are
  /// nearly multiples of each other then are neighbours.
  static ColumnSample by_similarity(ColumnSample sample) {
    Random random{sampling_seed, 0};
    std::vector<double> probe(sample.classes.size());
    for (double& value : probe) value = random.uniform(-1, 1);
    std::vector<std::pair<double, std::size_t>> order;
    for (const auto& values : sample.values)
      order.emplace_back(
          order.empty() ? -1 : std::pow(dot(values, probe), 2) / (dot(values, values) + 1e-300),
          order.size());
    std::ranges::sort(order);
    ColumnSample sorted{.classes = std::move(sample.classes)};
    for (const auto& [key, i] : order) {
      sorted.columns.push_back(sample.columns[i]);
      sorted.scales.push_back(sample.scales[i]);
      sorted.values.push_back(std::move(sample.values[i]));
    }
    return sorted;
  }

  /// Scales each row down until it has no outlier, which keeps the linear relations in it.
  static void shorten_outlying_rows(Columns& samples) {
    std::vector<double> factors(samples.front().size(), 1);
    std::vector<double> magnitudes;
    for (const auto& values : samples) {
      magnitudes.clear();
      for (const double value : values) {
        if (value != 0) magnitudes.push_back(std::abs(value));
      }
      const double limit = outlier_size(magnitudes);
      for (std::size_t row = 0; row < values.size(); ++row) {
        if (std::abs(values[row]) * factors[row] > limit)
          factors[row] = limit / std::abs(values[row]);
      }
    }
    for (auto& values : samples)
      std::ranges::transform(values, factors, values.begin(), std::multiplies{});
  }

  std::vector<Columns> blocks_;         // The axes of each rotated block.
  std::vector<Buffer<double>> panels_;  // The same times their gains, for the matrix product.
  std::vector<std::int32_t> columns_;   // The columns of all those blocks.
  std::vector<double> gains_;           // The factor on each of their axes.
  std::vector<std::int32_t> slots_;     // Each column's place in `columns_`, or -1.
};

}  // namespace lodemill::detail
