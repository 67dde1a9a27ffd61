/// The exact search for the nearest units. Only a unit whose lower bound is below the best distance
/// so far is measured in doubles.
class UnitSearch final : public MapSearch {
 public:
  UnitSearch(std::span<const double> units, Index width, int threads)
      : width_{width}, complete_{units, width, false, threads} {
    if (NarrowSearch::suits(std::ssize(units) / width, width))
      narrow_.emplace(units, complete_.centre(), complete_.scale());
  }

  void run(const RowSearch& job, Range rows, const FetchRows& fetch,
           const UseNearest& use) const override {
    const MaskedTraps masked;
    BatchWorkspace space;
    const Index fitting =
        job.on_stack ? (BatchWorkspace::bytes - 6144) / (complete_.row_bytes() + 8 * width_)
                     : block;
    const Index most = std::min({block, rows.size(),
                                 fitting < tile_rows ? 1
                                 : fitting > 32      ? fitting / 32 * 32
                                                     : fitting / tile_rows * tile_rows});
    auto* const buffer = space.take<double>(most * width_);
    auto* const nearest = space.take<BestTwo>(most);
    Scratch scratch = complete_.scratch(space, most);
    for (Index first = rows.begin; first < rows.end; first += most) {
      const Index count = std::min(most, rows.end - first);
      const double* const values = fetch({first, first + count}, buffer);
      Index missing = 0;
      for (Index i = 0; i < count * width_; ++i) missing += Index{std::isnan(values[i])};
      std::fill_n(nearest, count, BestTwo{});
      if (missing > 0 && job.rows == 1) {
        if (missing < width_)
          nearest[0] =
              nearest_two(values, job.units.data(), {0, std::ssize(job.units) / width_}, width_);
      } else {
        const DistanceLowerBounds& bounds = missing > 0 ? with_missing(job.units) : complete_;
        if (narrow_ && missing == 0 && count >= 8)
          find_narrow(job, *narrow_, values, std::span(nearest, count), scratch);
        else
          find(job, bounds, values, std::span(nearest, count), scratch);
      }
      use(first, std::span(nearest, count));
    }
  }

 private:
  using S = Simd<float>;
  using Scratch = DistanceLowerBounds::Scratch;
  static constexpr Index block = DistanceLowerBounds::block;

  const DistanceLowerBounds& with_missing(std::span<const double> units) const {
    const std::scoped_lock guard{lock_};
    return with_missing_ ? *with_missing_ : with_missing_.emplace(units, width_, true, 1);
  }

  /// Searches by `narrow`, and falls back on `find` for the rows whose nearest units are nearly
  /// tied.
  void find_narrow(const RowSearch& job, const NarrowSearch& narrow, const double* rows,
                   std::span<BestTwo> nearest, Scratch& scratch) const {
    std::array<NarrowSearch::Guess, block> guesses;
    for (Index first = 0; first < std::ssize(nearest); first += NarrowSearch::block)
      narrow.guess(rows + first * width_,
                   std::span{guesses}.subspan(
                       first, std::min(NarrowSearch::block, std::ssize(nearest) - first)),
                   job.with_second);
    for (Index i = 0; i < std::ssize(nearest); ++i, rows += width_) {
      const auto measure = [&](std::int32_t unit) {
        return UnitDistance{masked_squared_distance(rows, &job.units[unit * width_], width_), unit};
      };
      if (!guesses[i].sure[job.with_second ? 1 : 0])
        find(job, complete_, rows, nearest.subspan(i, 1), scratch);
      else
        nearest[i] = {measure(guesses[i].units[0]),
                      job.with_second ? measure(guesses[i].units[1]) : UnitDistance{}};
    }
  }

  void find(const RowSearch& job, const DistanceLowerBounds& bounds, const double* rows,
            std::span<BestTwo> nearest_units, Scratch& scratch) const {
    std::array<double, block> norms;
    for (Index i = 0; i < std::ssize(nearest_units); ++i)
      norms[i] = bounds.load(rows + i * width_, i, scratch);
    const Index count = std::ssize(job.units) / width_;
    for (Index first = 0; first < count; first += DistanceLowerBounds::chunk) {
      const Range units{first, std::min(first + DistanceLowerBounds::chunk, count)};
      bounds.multiply(std::ssize(nearest_units), units, scratch);
      for (Index i = 0; i < std::ssize(nearest_units); ++i) {
        if (std::isnan(norms[i])) continue;
        refine(job, rows + i * width_, norms[i], bounds.finish(i, units, scratch),
               scratch.lower_bounds, units, nearest_units[i]);
      }
    }
  }

  /// Measures the `units` that their `lower_bounds` do not rule out. `least` is the smallest bound.
  void refine(const RowSearch& job, const double* row, double norm, float least,
              const float* lower_bounds, Range units, BestTwo& nearest) const {
    const auto limit = [&] {
      const UnitDistance& last = job.with_second ? nearest.second : nearest.best;
      return complete_.normalized(last.squared) * (1 + 1e-12) - norm;
    };
    const auto measure = [&](Index index) {
      const Index unit = units.begin + index;
      if (unit < units.end && unit != nearest.best.unit)
        nearest.offer({masked_squared_distance(row, &job.units[unit * width_], width_),
                       static_cast<std::int32_t>(unit)});
    };
    const auto lanes_up_to = [&](float bound, Index first) {
      return at_most(S::load(lower_bounds + first), S::all(bound));
    };
    if (least > limit()) return;
    // The unit with the smallest bound goes first, since it rules out most of the others.
    Index first = 0;
    while (lanes_up_to(least, first) == 0) first += S::lanes;
    measure(first + std::countr_zero(lanes_up_to(least, first)));
    auto bound = static_cast<float>(limit());
    for (first = 0; first < units.size(); first += S::lanes) {
      for (auto lanes = lanes_up_to(bound, first); lanes != 0; lanes &= lanes - 1) {
        const Index index = first + std::countr_zero(lanes);
        if (lower_bounds[index] > bound) continue;
        measure(index);
        bound = static_cast<float>(limit());
      }
    }
  }

  Index width_;
  DistanceLowerBounds complete_;  // For rows without missing values.
  std::optional<NarrowSearch> narrow_;
  mutable std::mutex lock_;
  mutable std::optional<DistanceLowerBounds> with_missing_;
};

inline std::shared_ptr<const MapSearch> make_map_search(std::span<const double> units, Index width,
                                                        int threads) {
  return std::make_shared<UnitSearch>(units, width, threads);
}
