#pragma once

#include "lodemill/parallel/communicator.hpp"

namespace lodemill {

/// The shape of a process grid: the data is divided `data` ways, and the model `model` ways.
/// The default, 0 x 0, leaves the choice to the `ParallelPolicy`.
struct Shape {
  int data = 0;
  int model = 0;

  friend constexpr bool operator==(Shape, Shape) = default;
};

/// The ranks of a job as a grid. Rank r has data part r / `shape.model` and model part
/// r % `shape.model`, so the ranks that hold the same rows are neighbours.
class Grid {
 public:
  /// Collective. Throws unless `data` times `model` is the number of ranks.
  Grid(const Communicator& ranks, Shape shape)
      : shape_{shape},
        all_{ranks},
        across_data_{Communicator{}.with_storage(ranks.storage())},
        across_model_{across_data_} {
    if (shape.data < 1 || shape.model < 1 || Index{shape.data} * shape.model != ranks.size()) {
      detail::fail("shape ", shape.data, 'x', shape.model, " does not fit ", ranks.size(),
                   " rank(s): the product of its two numbers must be the number of ranks");
    }
    if (shape.model == 1) {
      across_data_ = ranks;
    } else if (shape.data == 1) {
      across_model_ = ranks;
    } else {
      across_data_ = ranks.split(ranks.rank() % shape.model);
      across_model_ = ranks.split(ranks.rank() / shape.model);
    }
    apart_ = is_hybrid() ? across_data_.apart() : across_data_;
  }

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] int data_part() const { return across_data_.rank(); }
  [[nodiscard]] int model_part() const { return across_model_.rank(); }
  [[nodiscard]] int rank_at(int data, int model) const { return data * shape_.model + model; }

  [[nodiscard]] const Communicator& all() const { return all_; }

  /// The ranks with this rank's part of the model, one for each part of the data.
  [[nodiscard]] const Communicator& across_data() const { return across_data_; }

  /// The ranks with this rank's part of the data, one for each part of the model.
  [[nodiscard]] const Communicator& across_model() const { return across_model_; }

  /// Runs `body`, in which each model part may make its own number of collectives, on `apart`.
  /// Collective.
  template <class Body>
  void out_of_step(Body body) const {
    if (!is_hybrid()) return body();
    all_.check_peers();
    apart_.collectively(body);
  }

  /// The ranks of `across_data`, for use within `out_of_step` only.
  [[nodiscard]] const Communicator& apart() const { return apart_; }

 private:
  [[nodiscard]] bool is_hybrid() const { return shape_.data > 1 && shape_.model > 1; }

  Shape shape_;
  Communicator all_;
  Communicator across_data_;
  Communicator across_model_;
  Communicator apart_;
};

}  // namespace lodemill
