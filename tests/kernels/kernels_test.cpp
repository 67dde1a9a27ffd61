// Each kernel against a plain twin, on every instruction set of this machine. It needs no MPI.

#include <lodemill/bp/detail/kernels.hpp>
#include <lodemill/cluster/detail/nearest.hpp>
#include <lodemill/core/detail/fixed_point.hpp>
#include <lodemill/core/random.hpp>
#include <lodemill/io/detail/libsvm_check.hpp>
#include <lodemill/kernels/detail/vectors.hpp>
#include <lodemill/kernels/math.hpp>
#include <lodemill/som/detail/search.hpp>

#include "support/catch.hpp"

namespace kernel_tests {

using namespace lodemill;
using namespace lodemill::detail;

template <class Check>
void on_each_set(Check check) {
  for (int set = 0, best = static_cast<int>(instructions()); set <= best; ++set) {
    const InstructionScope scope{static_cast<Instructions>(set)};
    INFO(name_of(instructions()));
    check();
  }
}

template <class T>
PaddedMatrix<T> random_matrix(Index rows, Index width, Index stream, double size = 1) {
  PaddedMatrix<T> matrix{rows, width};
  Random random{3, stream};
  for (Index i = 0; i < rows * width; ++i)
    matrix[i / width][i % width] = static_cast<T>(random.uniform(-size, size));
  return matrix;
}

/// The first rows and columns of a matrix, in panels.
template <class T>
std::vector<T> in_panels(const PaddedMatrix<T>& matrix, Index rows, Index width) {
  constexpr Index panel = panel_width<T>;
  std::vector<T> panels(rows * padded_width<T>(width));
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < width; ++i)
      panels[(i / panel * rows + row) * panel + i % panel] = matrix[row][i];
  }
  return panels;
}

/// The largest gap between a matrix and `twin(row, column)`, in units of the type's precision.
template <class T, class Twin>
double gap(const PaddedMatrix<T>& matrix, Index rows, Index width, Twin twin) {
  double largest = 0;
  for (Index i = 0; i < rows * width; ++i) {
    const double expected = twin(i / width, i % width);
    const double own =
        std::abs(matrix[i / width][i % width] - expected) / std::max(1.0, std::abs(expected));
    largest = own <= largest ? largest : own;
    if (std::isnan(own)) return HUGE_VAL;
  }
  return largest / std::numeric_limits<T>::epsilon();
}

template <class Term>
double sum_over(Index count, Term term) {
  long double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return static_cast<double>(sum);
}

template <class T>
double activated(Activation kind, const T* sums, Index width, Index i) {
  const double z = sums[i];
  if (kind == Activation::softmax)
    return 1 / sum_over(width, [&](Index k) { return std::exp(sums[k] - z); });
  if (kind == Activation::sigmoid) return 1 / (1 + std::exp(-z));
  return kind == Activation::tanh ? std::tanh(z) : kind == Activation::relu ? std::max(z, 0.0) : z;
}

TEMPLATE_TEST_CASE("products match plain sums", "[kernels]", float, double) {
  using T = TestType;
  on_each_set([] {
    for (const auto& [rows, depth, width] :
         {std::array<Index, 3>{1, 2, 1}, {8, 7, 10}, {23, 300, 70}}) {
      const auto a = random_matrix<T>(rows, depth, 0);
      const auto b = random_matrix<T>(depth, width, 1);
      const auto panels = in_panels(b, depth, width);
      const auto product = [&, terms = depth](Index row, Index i) {
        return sum_over(terms, [&](Index k) { return double{a[row][k]} * b[k][i]; });
      };
      auto c = random_matrix<T>(rows, width, 2);
      LODEMILL_KERNEL(multiply_panels<T>)
      (rows, depth, width, a.factor(0), panels.data(), c.from(0, 0));
      CHECK(gap(c, rows, width, product) < 100);

      std::vector<std::vector<SparseValue<T>>> entries(rows);
      for (Index i = 0; i < rows * depth; ++i)
        entries[i / depth].push_back(
            {static_cast<std::int32_t>(i % depth), a[i / depth][i % depth]});
      const std::vector<std::span<const SparseValue<T>>> sparse(entries.begin(), entries.end());
      const Panels<T> weights{panels.data(), depth - 1, width};
      c = {rows, width};
      LODEMILL_KERNEL(multiply_sparse<T>)(sparse, weights, c.from(0, 0));
      CHECK(gap(c, rows, width, product) < 100);

      c = random_matrix<T>(rows, width, 2);
      PaddedMatrix<T> back{rows, depth};
      Buffer<T> scratch;
      LODEMILL_KERNEL(multiply_by_transposed<T>)
      (rows, c.factor(0), weights, back.from(0, 0), scratch);
      CHECK(gap(back, rows, depth - 1, [&, terms = width](Index row, Index k) {
              return sum_over(terms, [&](Index i) { return double{c[row][i]} * b[k][i]; });
            }) < 100);

      std::vector<T> gradient(panels.size());
      LODEMILL_KERNEL(add_outer_products<T>)
      (sparse, c.from(0, 0), ceil_div(width, panel_width<T>), depth, gradient.data());
      PaddedMatrix<T> outer{depth, width};
      for (Index i = 0; i < depth * width; ++i)
        outer[i / width][i % width] = Panels<T>{gradient.data(), depth - 1, width}.row(
            i / width, i % width / panel_width<T> * panel_width<T>)[i % width % panel_width<T>];
      CHECK(gap(outer, depth, width, [&, terms = rows](Index k, Index i) {
              return sum_over(terms, [&](Index row) { return double{a[row][k]} * c[row][i]; });
            }) < 100);
    }
  });
}

TEMPLATE_TEST_CASE("dot products and scaled sums match plain loops", "[kernels]", float, double) {
  on_each_set([] {
    for (const Index size : {0, 1, 9, 16, 77}) {
      const auto a = random_matrix<TestType>(1, 80, 0);
      const auto b = random_matrix<double>(1, 80, 1);
      CHECK(std::abs(LODEMILL_KERNEL(dot<TestType, double>)(a[0], b[0], size) -
                     sum_over(size, [&](Index i) { return a[0][i] * b[0][i]; })) < 1e-13);
      auto sums = b;
      LODEMILL_KERNEL(add_scaled<TestType>)(a[0], 3, sums[0], size);
      CHECK(gap(sums, 1, 80, [&](Index /*row*/, Index i) {
              return b[0][i] + (i < size ? 3.0 * a[0][i] : 0);
            }) < 4);
      std::vector<double> longer(b[0], b[0] + size);
      const double squares = dot(longer, longer);
      longer.resize(size + 21);
      CHECK(dot(longer, longer) == squares);
    }
  });
}

TEMPLATE_TEST_CASE("activations, losses and their slopes match the formulas", "[kernels]", float,
                   double) {
  using T = TestType;
  static constexpr Index width = 19;
  on_each_set([] {
    for (const Activation kind : {Activation::sigmoid, Activation::tanh, Activation::relu,
                                  Activation::linear, Activation::softmax}) {
      INFO(name_of(kind));
      for (const double size : {1e-3, 3.0, 60.0}) {
        const auto sums = random_matrix<T>(50, width, 0, size);
        auto values = sums;
        LODEMILL_KERNEL(activate<T>)(kind, values.from(0, 0), 50, width, {});
        CHECK(gap(values, 50, width,
                  [&](Index row, Index i) { return activated(kind, sums[row], width, i); }) < 8);
      }
      for (const NetworkLoss loss : {NetworkLoss::squared_error, NetworkLoss::cross_entropy}) {
        if (loss == NetworkLoss::cross_entropy && kind != Activation::sigmoid &&
            kind != Activation::softmax)
          continue;
        const auto sums = random_matrix<T>(3, width, 1, 3);
        const std::array<T, 3> row_weights{1, 0.5, 0.25};
        const auto loss_at = [&](Index row, Index moved, double step) {
          std::vector<double> z(sums[row], sums[row] + width);
          z[moved] += step;
          return row_weights[row] * sum_over(width, [&](Index i) {
                   const double y = activated(kind, z.data(), width, i);
                   if (loss == NetworkLoss::squared_error)
                     return std::pow(y - (i == row ? 1 : 0), 2) / 2;
                   return i == row                      ? -std::log(y)
                          : kind == Activation::sigmoid ? -std::log(1 - y)
                                                        : 0;
                 });
        };
        auto values = sums;
        PaddedMatrix<T> deltas{3, width};
        for (Index row = 0; row < 3; ++row) deltas[row][row] = 1;
        const double total = LODEMILL_KERNEL(loss_and_deltas<T>)(
            {kind, loss, width}, values.from(0, 0), deltas.from(0, 0), row_weights, 2);
        CHECK(std::abs(total / sum_over(3, [&](Index row) { return loss_at(row, 0, 0); }) - 1) <
              8 * std::numeric_limits<T>::epsilon());
        const auto slope = [&](Index row, Index i) {
          return i < width ? (loss_at(row, i, 1e-5) - loss_at(row, i, -1e-5)) / 1e-5 : 0;
        };
        CHECK(gap(deltas, 3, padded_width<T>(width), slope) <
              std::max(20.0, 1e-8 / std::numeric_limits<T>::epsilon()));
      }
    }
  });
}

TEMPLATE_TEST_CASE("each optimiser's step matches its formula", "[kernels]", float, double) {
  using T = TestType;
  constexpr Index panel = panel_width<T>;
  on_each_set([] {
    for (const Index moments : {0, 1, 2}) {
      const auto slopes = random_matrix<T>(1, 2 * panel, 0);
      const auto before = random_matrix<T>(1, 2 * panel, 1);
      std::vector<T> state(4 * panel, T{0.25});
      auto weights = before;
      LODEMILL_KERNEL(descend<T>)
      ({0.5, 0.75, 0.125, 0.5, 0.25}, moments, 2 * panel, slopes[0], state.data(), weights[0]);
      CHECK(gap(weights, 1, 2 * panel, [&](Index /*row*/, Index i) {
              const double g = slopes[0][i] + 0.25 * before[0][i];
              const double adam =
                  (0.125 + g / 2) /
                  (std::sqrt(0.25 * second_decay + (1 - second_decay) * g * g) + 0.125);
              return 0.75 * before[0][i] - (moments == 0 ? g : moments == 1 ? 0.125 + g : adam) / 2;
            }) < 4);
    }
  });
}

TEMPLATE_TEST_CASE("exponentials match the system's over their whole range", "[kernels]", float,
                   double) {
  on_each_set([] {
    const auto powers = random_matrix<TestType>(1, 1001, 0, sizeof(TestType) == 4 ? 86 : 707);
    auto values = powers;
    LODEMILL_KERNEL(exponentiate<TestType>)({values[0], 1001});
    for (Index i = 0; i < 1001; ++i) values[0][i] /= std::exp(powers[0][i]);
    CHECK(gap(values, 1, 1001, [](Index /*row*/, Index /*i*/) { return 1; }) < 3);
  });
}

TEST_CASE("the portable functions match the system's", "[kernels]") {
  double worst = 0;
  Random random{1, 0};
  for (int i = 0; i < 5000; ++i) {
    const double x = std::ldexp(random.uniform(-1, 1), static_cast<int>(random.below(30)) - 20);
    const double y = std::exp(x);
    worst = std::max({worst, std::abs(portable::exp(x) / y - 1),
                      std::abs(portable::expm1(x) / std::expm1(x) - 1),
                      std::abs(portable::log(y) / std::log(y) - 1)});
  }
  CHECK(worst < 1e-15);
  CHECK(portable::exp(-HUGE_VAL) == 0);
  CHECK(portable::exp(800) == HUGE_VAL);
  CHECK(portable::log(1) == 0);
  CHECK(portable::log(0) == -HUGE_VAL);
  CHECK(std::isnan(portable::exp(std::nan(""))));
}

TEST_CASE("a fixed-point sum is the same in any order", "[kernels]") {
  const double scale = fixed_point_scale(3, 1e15);
  const double fine = fixed_point_scale(3, 1);
  std::array terms{-1e15, 0.1, 1e15};
  do {
    WideSum sum;
    for (const double term : terms) sum.add(term * scale, fine);
    CHECK(std::abs(sum.value(fine) / scale - 0.1) < 1e-15);
  } while (std::ranges::next_permutation(terms).found);
}

TEST_CASE("the searches of a map and of a k-d tree match brute force", "[kernels]") {
  on_each_set([] {
    for (const Index width : {1, 3, 37}) {
      Points points{width, Buffer<double>(600 * width), Buffer<std::uint32_t>(600)};
      Random random{2, width};
      for (double& value : points.values) value = 1e4 + random.uniform();
      std::iota(points.rows.begin(), points.rows.end(), 0);
      const auto nearest_to = [&](const double* row, Index skipped) {
        std::vector<std::pair<double, Index>> all;
        for (Index other = 0; other < points.size(); ++other) {
          const auto square = [&](Index i) {
            return std::isnan(row[i]) ? 0 : std::pow(row[i] - points[other][i], 2);
          };
          if (other != skipped) all.emplace_back(sum_over(width, square), other);
        }
        std::ranges::sort(all);
        return std::array{all[0].second, all[1].second};
      };
      Index wrong = 0;
      for (const bool gaps : {false, width > 1}) {
        std::vector<double> rows(100 * width);
        for (double& value : rows) value = 1e4 + random.uniform();
        for (Index row = 0; gaps && row < 100; ++row)
          rows[row * width + row % width] = std::nan("");
        const auto check = [&](Index first, std::span<const BestTwo> found) {
          for (const double* row = &rows[first * width]; const BestTwo& two : found) {
            const BestTwo plain = LODEMILL_KERNEL(nearest_two)(row, points[0], {0, 600}, width);
            for (const BestTwo& each : {two, plain})
              wrong += Index{nearest_to(row, -1) !=
                             std::array<Index, 2>{each.best.unit, each.second.unit}};
            row += width;
          }
        };
        LODEMILL_KERNEL(make_map_search)
        (points.values, width, 1)
            ->run(
                1, {points.values, 100, true, true},
                [&](Range some, double* /*buffer*/) { return &rows[some.begin * width]; }, check);
      }
      const KdTree tree{points.select(KdOrder{points, 1}.take()), 1};
      std::vector<Neighbour> found(1200);
      find_nearest(tree, {0, tree.leaves()}, tree, 0, found, 1);
      for (Index i = 0; i < 600; i += 3)
        wrong += Index{nearest_to(tree.points()[i], tree.points().rows[i]) !=
                       std::array<Index, 2>{found[2 * i].row, found[2 * i + 1].row}};
      CHECK(wrong == 0);
    }
  });
}

TEST_CASE("the quick check of a libsvm row passes only what the parser takes", "[kernels]") {
  const std::string sound =
      "1 3:0.5 17:-2 18:1e-07 240:12.25 1000:3 1001:4.5e+10 1002:7 20000:0.125 20001:-1.5 30000:8";
  on_each_set([&] {
    CHECK(LODEMILL_KERNEL(has_plain_pairs)(sound));
    std::vector<Pair> pairs;
    for (std::size_t place = 2; place < sound.size(); ++place) {
      for (const char letter : std::string_view{" :.-e9x/\xb5"}) {
        std::string row = sound;
        row[place] = letter;
        if (LODEMILL_KERNEL(has_plain_pairs)(row)) CHECK_NOTHROW(parse_libsvm_pairs(row, pairs));
      }
    }
  });
}

}  // namespace kernel_tests
