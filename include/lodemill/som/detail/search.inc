/// Finds the exact nearest units of rows, in bounded memory. Only a unit whose lower bound is below
/// the best distance so far is measured in doubles.
class UnitSearch {
 public:
  static constexpr Index block = DistanceLowerBounds::block;
  using Scratch = DistanceLowerBounds::Scratch;

  /// `units` must outlive the search.
  UnitSearch(std::span<const double> units, Index width, bool has_missing, int threads)
      : units_{units}, width_{width}, lower_bounds_{units, width, has_missing, threads} {}

  [[nodiscard]] Scratch scratch() const { return lower_bounds_.scratch(); }

  /// Finds the nearest unit of up to `block` rows, and the next if `with_second`. A row whose
  /// values are all missing gets no unit.
  void find(const double* rows, std::span<BestTwo> nearest_units, bool with_second,
            Scratch& scratch) const {
    std::array<double, block> norms{};
    for (Index i = 0; i < std::ssize(nearest_units); ++i) {
      norms[i] = lower_bounds_.load(rows + i * width_, i, scratch);
      nearest_units[i] = {};
    }
    const Index count = std::ssize(units_) / width_;
    for (Index first = 0; first < count; first += DistanceLowerBounds::chunk) {
      const Range units{first, std::min(first + DistanceLowerBounds::chunk, count)};
      lower_bounds_.multiply(std::ssize(nearest_units), units, scratch);
      for (Index i = 0; i < std::ssize(nearest_units); ++i) {
        if (std::isnan(norms[i])) continue;
        refine(rows + i * width_, norms[i], lower_bounds_.finish(i, units, scratch),
               scratch.lower_bounds.data(), units, nearest_units[i], with_second);
      }
    }
  }

 private:
  using S = Simd<float>;

  /// Measures the `units` that their `lower_bounds` do not rule out. `least` is the smallest bound.
  void refine(const double* row, double norm, float least, const float* lower_bounds, Range units,
              BestTwo& nearest, bool with_second) const {
    const auto limit = [&] {
      const UnitDistance& last = with_second ? nearest.second : nearest.best;
      return lower_bounds_.normalized(last.squared) * (1 + 1e-12) - norm;
    };
    const auto measure = [&](Index index) {
      const Index unit = units.begin + index;
      if (unit < units.end && unit != nearest.best.unit)
        nearest.offer({masked_squared_distance(row, &units_[unit * width_], width_),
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

  std::span<const double> units_;
  Index width_;
  DistanceLowerBounds lower_bounds_;
};

/// Finds the nearest units of all rows, a block at a time, on any of the threads.
inline void search_rows(const RowSearch& job, const FetchRows& fetch, const UseNearest& use) {
  struct ThreadScratch {
    UnitSearch::Scratch scratch;
    Buffer<double> values;
  };
  const UnitSearch search{job.units, job.width, job.has_missing, job.threads};
  const Index blocks = ceil_div(job.rows, UnitSearch::block);
  std::vector<PerThread<ThreadScratch>> own(std::clamp<Index>(blocks, 1, job.threads),
                                            {{search.scratch(), {}}});
  parallel_for(static_cast<int>(own.size()), blocks, [&](Index task, int thread) {
    const Range some{task * UnitSearch::block, std::min(job.rows, (task + 1) * UnitSearch::block)};
    std::array<BestTwo, UnitSearch::block> nearest;
    const auto found = std::span{nearest}.first(some.size());
    search.find(fetch(some, own[thread].values), found, job.with_second, own[thread].scratch);
    use(some.begin, found);
  });
}
