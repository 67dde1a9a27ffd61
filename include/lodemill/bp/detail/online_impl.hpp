#pragma once

#include "lodemill/bp/detail/stream_network.hpp"

namespace lodemill::detail {

/// Back-propagation as a method of `OnlineRun`.
/// A network's initial weights suit the scaling of its first rows, and it learns a region far from
/// them only slowly. So when the stream has drifted, a challenger with new weights trains beside
/// the champion, and replaces it once it fits the replay memory better.
class OnlineNetwork {
 public:
  using Model = Network;
  using Options = BpOptions;
  static constexpr std::string_view name = "online bp";
  static constexpr bool needs_labels = true;

  OnlineNetwork(const Context& context, const BpOptions& options, const Policies& policies,
                Network& model)
      : context_{context}, options_{options}, policies_{policies}, model_{model} {
    if (options.validation) fail("an online learner takes no `validation`");
  }

  static Dataset prepare(Dataset data, bool /*weighted*/) {
    if (!data.schema.targets.empty())
      std::tie(data.y, data.schema.classes) = std::pair{std::vector<Label>{}, Classes{}};
    return data;
  }

  [[nodiscard]] Schema first_schema(const Dataset& data) const {
    if (!options_.start) return supervised_schema(data.schema);
    Schema schema = model_.schema();
    if (data.schema.missing) schema.missing = data.schema.missing;
    return supervised_schema(std::move(schema));
  }

  void check(const Dataset& data, std::span<const Index> rows, const Schema& schema) const {
    const bool known = !model_.layers().empty();
    const NetworkParts parts = known ? NetworkParts{} : design_network(context_, schema, options_);
    const NetworkParts& own = known ? model_.parts() : parts;
    options_.input_scale.check("input_scale", schema.width);
    options_.target_scale.check("target_scale", std::ssize(schema.targets));
    require_in_domain(context_.rank(), data, schema,
                      known ? scales_of(own.preprocessor.transforms()) : options_.input_scale,
                      known ? scales_of(own.target_transforms) : options_.target_scale);
    if (!schema.targets.empty()) check_targets(own, data.targets, rows, context_.rank());
  }

  bool refresh(const ReplayMemory& memory, Report& report) {
    sample_ = memory.unpack(memory.sample(online_sample_rows));
    if (model_.layers().empty() && !sample_.y.empty() && !has_two_classes(sample_.y)) return false;
    batch_ = options_.batch == full_batch ? std::min(memory.seen, memory.capacity())
                                          : options_.batch.value_or(128);
    champion_.emplace(alone_, options_, sample_, batch_, model_, state.champion, report);
    challenger_.reset();
    if (!state.challenger_model.layers().empty())
      challenger_.emplace(alone_, options_, sample_, batch_, state.challenger_model,
                          state.challenger, report);
    if (memory.seen > std::exchange(state.rows, memory.seen) && !options_.start &&
        (challenger_ ? is_outdated(*challenger_, 0.7) : is_outdated(*champion_, 0.24))) {
      state.challenger_model = {};
      challenger_.emplace(alone_, options_, sample_, batch_, state.challenger_model,
                          state.challenger, report);
    }
    std::vector<ShapePlan> plans;
    if (!grid_)
      grid_.emplace(context_.ranks(), choose_layout(context_, policies_, options_,
                                                    champion_->data(), batch_, batch_, plans));
    return true;
  }

  [[nodiscard]] bool wants_novelty() const {
    return options_.novelty.value_or(sample_.y.empty() || model_.has_novelty());
  }
  [[nodiscard]] const std::vector<Transform>& transforms() const {
    return champion_->data().parts().preprocessor.transforms();
  }

  [[nodiscard]] Index most_steps() const {
    return std::max<Index>(
        1, sample_rows_for(1 << 16, std::lround(champion_->data().nonzeros())) / batch_);
  }

  double run(const Stretch& stretch, Report& report) {
    const Communicator& ranks = context_.ranks();
    Dataset rows = stretch.draw(batch_);
    if (stretch.memory.weighted) rows = with_unit_mean_weights(ranks, std::move(rows));
    const bool weighted = stretch.memory.weighted && has_weights(ranks, rows);
    champion_->train(context_, *grid_, stretch, 1, rows, weighted, report);
    if (challenger_) {
      challenger_->train(context_, *grid_, stretch, challenger_repeats, std::move(rows), weighted,
                         report);
      if (stretch.steps.end == stretch.length) settle_challenge(report);
    }
    return state.champion.loss;
  }

  void store(const PutArray& put) const {
    state.champion.store(put);
    state.challenger.store(put);
    const auto bytes =
        state.challenger_model.layers().empty() ? Buffer<char>{} : to_bytes(state.challenger_model);
    std::vector<double> words(2 + ceil_div(std::ssize(bytes), 8));
    std::tie(words[0], words[1]) =
        std::pair{static_cast<double>(state.rows), static_cast<double>(bytes.size())};
    std::ranges::copy(bytes, chars_of(std::span{words}.subspan(2)).begin());
    put(words);
  }

  void restore(const GetArray& get) {
    state = {StreamNetwork::State::restore(get), StreamNetwork::State::restore(get)};
    const auto words = get();
    state.rows = static_cast<Index>(words.at(0));
    const auto size = static_cast<std::size_t>(words.at(1));
    const auto bytes = chars_of(std::span{words}.subspan(2)).first(size);
    if (size > 0)
      state.challenger_model =
          ModelFile{"the saved state", {bytes.begin(), bytes.end()}}.get<Network>();
  }

  struct State {
    StreamNetwork::State champion = {};
    StreamNetwork::State challenger = {};
    Network challenger_model = {};  ///< Untrained while there is none.
    Index rows = 0;                 ///< The rows seen up to the last refresh.
  };
  State state;

 private:
  static constexpr Index challenger_repeats = 3;

  /// Whether the scaling has drifted past a `limit`, or a signed log would now get another unit.
  [[nodiscard]] bool is_outdated(const StreamNetwork& network, double limit) const {
    const auto moved = [](std::span<const Transform> known, const Features& x,
                          const Schema& columns) {
      const auto near = [](Transform a, Transform b) {
        return std::abs(std::log10(a.unit / b.unit)) < 1.5;
      };
      return !std::ranges::equal(known, choose_transforms(scales_of(known), "", x, columns), near);
    };
    const NetworkParts& parts = network.data().parts();
    return network.drift() > limit ||
           moved(parts.preprocessor.transforms(), sample_.x, sample_.schema) ||
           moved(parts.target_transforms, sample_.targets, {});
  }

  /// A network's mean squared error on the sample, in the scaling of the challenger.
  [[nodiscard]] double error_of(const Network& network) const {
    const NetworkParts& parts = state.challenger_model.parts();
    const RowMatrix outputs = network.outputs(sample_.x);
    double sum = 0;
    for (Index i = 0; i < outputs.cols(); ++i) {
      const Transform transform = transform_of(parts.target_transforms, i);
      for (Index row = 0; row < outputs.rows(); ++row) {
        const double truth = sample_.y.empty() ? sample_.targets(row, i)
                             : sample_.y[row] == sample_.schema.classes.labels[i] ? 1
                                                                                  : 0;
        const double error =
            (transform(outputs(row, i)) - transform(truth)) * parts.targets.scale(i);
        sum += error * error;
      }
    }
    return sum / static_cast<double>(outputs.rows() * outputs.cols());
  }

  /// The challenger wins if it beats the champion and a constant. It is dropped if it has not won
  /// after as many steps as the champion has had, clamped to between 1,000 and 10,000.
  void settle_challenge(Report& report) {
    const double error = error_of(state.challenger_model);
    const bool wins = !any_of(context_.ranks(), !(error < (sample_.y.empty() ? 1 : 0.25) &&
                                                  !(error_of(model_) <= error)));
    if (!wins && state.challenger.steps < std::clamp<Index>(state.champion.steps, 1000, 10'000))
      return;
    if (wins) {
      model_ = std::move(state.challenger_model);
      state.champion = state.challenger;
      report.notes.emplace_back(
          "a network with new weights fits the memory better, and has taken over");
    }
    state.champion.first_scaling = std::exchange(state.challenger, {}).first_scaling;
    state.challenger_model = {};
    challenger_.reset();
    champion_.emplace(alone_, options_, sample_, batch_, model_, state.champion, report);
  }

  const Context& context_;
  const BpOptions& options_;
  const Policies& policies_;
  Network& model_;
  Context alone_{{.threads = 1}};
  Dataset sample_;
  std::optional<StreamNetwork> champion_;
  std::optional<StreamNetwork> challenger_;
  std::optional<Grid> grid_;
  Index batch_ = 1;
};

LODEMILL_API std::unique_ptr<OnlineState<Network>> start_online(const Context& context,
                                                                const BpOptions& options,
                                                                const Policies& policies,
                                                                const OnlineOptions& online) {
  return std::make_unique<OnlineRun<OnlineNetwork>>(context, options, policies, online);
}

}  // namespace lodemill::detail
