#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lodemill/bp/model.hpp"
#include "lodemill/bp/planner.hpp"
#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/core/report.hpp"

namespace lodemill {

enum class Optimizer { adam, sgd };
enum class Schedule {
  linear,
  constant
};  ///< Of the rate. A linear one falls to 0 at the last step.
enum class Precision { float32, float64 };

/// As `batch`: one update an epoch, from all rows.
inline constexpr Index full_batch = 0;

/// What is not set is chosen from the data, and the report says how.
struct BpOptions {
  std::vector<Index> hidden = {128};                 ///< The width of each hidden layer.
  Activation activation = Activation::relu;          ///< Of the hidden layers.
  std::optional<Activation> output_activation = {};  ///< A softmax for classes, and else linear.
  /// Cross-entropy for a softmax, and for classes with sigmoids.
  std::optional<NetworkLoss> loss = {};
  Optimizer optimizer = Optimizer::adam;
  std::optional<Index> epochs = {};
  std::optional<Index> batch = {};  ///< The most rows of all ranks in an update. 1 is online.
  std::optional<double> rate = {};  ///< At the start, for the mean gradient of a batch.
  Schedule schedule = Schedule::linear;
  double momentum = 0.9;    ///< Of SGD, or Adam's first decay rate.
  double weight_decay = 0;  ///< Each step shrinks the weights and biases by this times the rate.
  bool standardize = true;
  /// The share of rows that are held out, to pick the best epoch. If neither it nor `epochs` nor
  /// `start` is set, it is a tenth of 1,000 rows or more, and all epochs run.
  std::optional<double> validation = {};
  Index patience = 10;  ///< Stop when so many epochs in a row bring no better validation loss.
  Precision precision = Precision::float32;
  std::uint64_t seed = default_seed;
  Shape shape = {};
  Machine machine = {};  ///< What a hybrid shape is planned for.
  /// A network to train on from. Its layers, loss and scaling stand in for those above.
  std::optional<Network> start = {};
  bool keep_state = false;  ///< Leave the optimiser's state in the model, for training on.
  std::filesystem::path checkpoint = {};  ///< Where to keep the state of the run, as it goes.
  bool resume = false;                    ///< Go on from there, if the file exists.

  void check() const {
    if (resume && checkpoint.empty()) detail::fail("`resume` needs a `checkpoint`");
    using detail::fail;
    if (std::ssize(hidden) >= max_layers) fail("the limit is ", max_layers, " layers");
    if (!std::ranges::all_of(hidden,
                             [](Index width) { return width >= 1 && width <= max_neurons; }))
      fail("each of the `hidden` layers must have from 1 to ", max_neurons, " neurons");
    if (activation == Activation::softmax)
      fail("a softmax can only be the output, not the hidden `activation`");
    const Activation output = output_activation.value_or(Activation::softmax);
    if (loss == NetworkLoss::cross_entropy && output != Activation::softmax &&
        output != Activation::sigmoid)
      fail("cross-entropy needs a softmax or sigmoids as the `output_activation`, not ",
           name_of(output));
    if (!Range{1, 1'000'000'001}.contains(epochs.value_or(1)))
      fail("`epochs` must be from 1 to 1e9");
    if (batch.value_or(1) < 0) fail("`batch` must be at least 1, or 0 for all rows");
    if (!(rate.value_or(1) > 0 && rate.value_or(1) < 1e30))
      fail("`rate` must be above 0, and finite");
    if (!(momentum >= 0 && momentum < 1)) fail("`momentum` must be at least 0, and below 1");
    if (!(weight_decay >= 0 && weight_decay * rate.value_or(1e-9) < 1))
      fail("`weight_decay` must be at least 0, and below 1 / `rate`");
    if (!(validation.value_or(0) >= 0 && validation.value_or(0) < 1))
      fail("`validation` must be a share of the rows: at least 0, and below 1");
    if (patience < 1) fail("`patience` must be at least 1");
    if (start && start->layers().empty()) fail("the network to `start` from has not been trained");
    machine.check();
  }

  [[nodiscard]] Json to_json() const {
    using detail::or_null;
    return {{"hidden", hidden},
            {"activation", activation},
            {"output_activation", or_null(output_activation)},
            {"loss", or_null(loss)},
            {"optimizer", optimizer},
            {"epochs", or_null(epochs)},
            {"batch", or_null(batch)},
            {"rate", or_null(rate)},
            {"schedule", schedule},
            {"momentum", momentum},
            {"weight_decay", weight_decay},
            {"standardize", standardize},
            {"validation", or_null(validation)},
            {"patience", patience},
            {"precision", precision},
            {"seed", seed},
            {"checkpoint", checkpoint.empty()},
            {"resume", resume},
            {"shape", {shape.data, shape.model}},
            {"machine", machine.to_json()},
            {"start", start ? detail::digest(detail::packed(start->to_json())) : 0},
            {"keep_state", keep_state}};
  }
};

struct BpReport : Report {
  Shape shape = {};
  std::vector<ShapePlan> plans = {};  ///< What the planner predicts for each shape.
  Index epochs = 0;                   ///< Those that were run.
  Index best_epoch = 0;               ///< That of the model, from 1.
  Index batch = 0;
  double rate = 0;
  Index validation_rows = 0;
  std::vector<double> losses = {};  ///< A row's mean in each epoch, in standardised units.
  std::vector<double> validation_losses = {};
  bool sparse = false;       ///< The first layer skipped the inputs that are zero.
  int busy_threads = 1;      ///< A small step is faster on fewer.
  Index own_weights = 0;     ///< Those that this rank held.
  double epoch_seconds = 0;  ///< Of all epochs, without validation.
  double mcups = 0;  ///< Million connections updated a second: weights times rows, over that time.
};

}  // namespace lodemill
