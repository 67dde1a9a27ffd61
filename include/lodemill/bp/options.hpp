#pragma once

#include <filesystem>

#include "lodemill/bp/model.hpp"
#include "lodemill/bp/planner.hpp"
#include "lodemill/bp/report.hpp"
#include "lodemill/core/random.hpp"

namespace lodemill {

/// The rule that updates a network's weights: Adam, or SGD with momentum.
enum class Optimizer { adam, sgd };
constexpr auto names_of(Optimizer) { return std::array{"adam", "sgd"}; }

/// The learning rate schedule. `linear` decays to 0 at the last step.
enum class Schedule { linear, constant };
constexpr auto names_of(Schedule) { return std::array{"linear", "constant"}; }

/// The `batch` size for one update per epoch, from all rows.
inline constexpr Index full_batch = 0;

/// The options of `BackPropagation`. Unset ones are chosen from the data, and reported.
struct BpOptions {
  LODEMILL_FIELD(std::vector<Index>, hidden,
                 "The width of each hidden layer; there may be none") = {128, 64};
  LODEMILL_FIELD(Activation, activation,
                 "The activation of the hidden layers: any but softmax") = Activation::relu;
  LODEMILL_FIELD(std::optional<Activation>, output_activation,
                 "The activation of the last layer; by default softmax for classes, and linear for "
                 "real targets") = {};
  LODEMILL_FIELD(std::optional<NetworkLoss>, loss,
                 "The loss; by default cross-entropy for a softmax output or a sigmoid classifier, "
                 "and otherwise half the squared error") = {};
  LODEMILL_FIELD(ClassWeights, class_weights,
                 "The weights of the classes: balanced, or by name; by default all 1") = {};
  LODEMILL_FIELD(Optimizer, optimizer, "The rule that updates the weights") = Optimizer::adam;
  LODEMILL_FIELD(std::optional<Index>, epochs,
                 "The number of passes over the rows; by default 30, but up to 1,000 for small "
                 "data and down to 3 for many millions of rows") = {};
  LODEMILL_FIELD(
      std::optional<Index>, batch,
      "The batch size over all ranks, where 1 is online and 0 is full batch; by default "
      "128; less below 2,048 rows, and above 65,536 growing as the rows to the power 2/3") = {};
  LODEMILL_FIELD(std::optional<double>, rate,
                 "The initial learning rate, for a batch's mean gradient; by default chosen from "
                 "the layer widths and the batch size") = {};
  LODEMILL_FIELD(Schedule, schedule,
                 "Whether the learning rate falls linearly to 0 or stays constant") =
      Schedule::linear;
  LODEMILL_FIELD(double, momentum, "SGD's momentum, or Adam's beta1") = 0.9;
  LODEMILL_FIELD(double, weight_decay,
                 "Each step shrinks the weights and biases by this times the learning rate") = 0;
  LODEMILL_FIELD(std::optional<double>, penalty,
                 "The L2 penalty: the mean loss gains this times half the sum of the squared "
                 "weights; by default chosen from the data, or 0 if `epochs` is set") = {};
  LODEMILL_FIELD(bool, standardize, "Standardise the features and the real targets") = true;
  LODEMILL_FIELD(
      std::optional<double>, validation,
      "The fraction of rows held out to pick the best epoch; by default 0.1 if there are at least "
      "1,000 rows and neither `epochs` nor `start` is set, otherwise 0") = {};
  LODEMILL_FIELD(
      Index, patience,
      "If `validation` is set, stop after this many epochs without a lower validation loss") = 10;
  LODEMILL_FIELD(Precision, precision,
                 "The floating-point type of training and of prediction") = Precision::float32;
  LODEMILL_FIELD(std::uint64_t, seed,
                 "The seed of the initial weights, the batches and the validation split") =
      default_seed;
  LODEMILL_FIELD(Shape, shape,
                 "The process grid of the hybrid policy, as sample parts x neuron parts; by "
                 "default chosen by the planner",
                 Role::layout) = {};
  LODEMILL_FIELD(
      Machine, machine,
      "The speeds and memory that the `shape` is planned for; by default a typical cluster",
      Role::layout) = {};
  LODEMILL_FIELD(std::optional<Network>, start,
                 "A network to continue training; it keeps its layers and loss") = {};
  LODEMILL_FIELD(
      bool, keep_state,
      "Keep the optimiser's state in the model, for training to continue from it as `start`") =
      false;
  LODEMILL_FIELD(std::filesystem::path, checkpoint,
                 "The file to which the training state is saved during the run",
                 Role::presence) = {};
  LODEMILL_FIELD(bool, resume, "Resume from the `checkpoint`, if that file exists",
                 Role::layout) = false;
  LODEMILL_FIELD(
      Scales, input_scale,
      "The scale of the numeric features, one for all or one for each; by default linear") = {};
  LODEMILL_FIELD(Scales, target_scale,
                 "The scale on which the real targets are fitted, one for all or one for each; by "
                 "default linear") = {};
  LODEMILL_FIELD(std::optional<bool>, novelty,
                 "Keep in the model where the training rows lay, to tell how novel a row is; by "
                 "default only for real targets") = {};

  void check() const {
    using detail::fail;
    if (resume && checkpoint.empty()) fail("`resume` needs a `checkpoint`");
    if (std::ssize(hidden) >= max_layers) fail("the limit is ", max_layers, " layers");
    if (!std::ranges::all_of(hidden,
                             [](Index width) { return width >= 1 && width <= max_neurons; }))
      fail("each of the `hidden` layers must have from 1 to ", max_neurons, " neurons");
    if (activation == Activation::softmax)
      fail("a softmax can only be the output, not the hidden `activation`");
    const Activation output = output_activation.value_or(Activation::softmax);
    if (is_gated(output))
      fail(name_of(output), " is for hidden layers, not the `output_activation`");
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
    if (!(penalty.value_or(0) >= 0 && penalty.value_or(0) < 1e30))
      fail("`penalty` must be at least 0, and finite");
    if (!(validation.value_or(0) >= 0 && validation.value_or(0) < 1))
      fail("`validation` must be a share of the rows: at least 0, and below 1");
    if (patience < 1) fail("`patience` must be at least 1");
    if (start && start->layers().empty()) fail("the network to `start` from has not been trained");
    machine.check();
  }
};

}  // namespace lodemill
