#pragma once

#include "lodemill/training/detail/epochs.hpp"
#include "lodemill/training/detail/stream_rows.hpp"
#include "lodemill/training/detail/usable_rows.hpp"
#include "lodemill/training/online.hpp"

namespace lodemill::detail {

/// The rows in the sample from which an online method takes its scaling.
inline constexpr Index online_sample_rows = 2048;

/// The factor on the learning rate after `steps` steps. It falls as their inverse square root, to a
/// `floor` that keeps the model able to follow the stream.
inline double peak_rate(Index steps, double half_life, double floor) {
  return std::max(floor, 1 / std::sqrt(1 + 3 * static_cast<double>(steps) / half_life));
}

/// Some steps of one call of `Online::train`.
struct Stretch {
  const ReplayMemory& memory;
  Index done;    ///< The steps before these, of all calls.
  Range steps;   ///< Counted within the call.
  Index length;  ///< The steps of the whole call.
  Index fresh;   ///< The rows that were last added together, between two calls.

  /// The rows of these steps, which favour the fresh ones and the last eighth of all.
  [[nodiscard]] Dataset draw(Index batch) const {
    return memory.draw(steps.size() * batch, done, std::max(fresh, memory.seen / 8));
  }

  /// The fraction of the call that is left before step number `step` of these.
  [[nodiscard]] double left(double step) const {
    return 1 - (static_cast<double>(steps.begin) + step) / static_cast<double>(length);
  }
};

/// What online learners share: the memory, the loop of steps, and the file.
///
/// A `Method` updates the model that it is given, and has these members:
/// - `prepare(rows, weighted)` adapts and checks new rows, and `first_schema(rows)` gives the
///   memory's schema;
/// - `check(rows, kept, schema)` throws for a row that training would refuse;
/// - `refresh(memory, report)` follows additions, and returns whether there is enough to learn
///   from;
/// - `run(stretch, report)` takes up to `most_steps()` steps, and returns their mean loss;
/// - if it `needs_labels`, `wants_novelty()` says so, and `transforms()` are its features';
/// - `store(put)` and `restore(get)` handle its `state` beside the model.
template <class Method>
class OnlineRun final : public OnlineState<typename Method::Model> {
 public:
  using Model = typename Method::Model;
  using Options = typename Method::Options;

  /// Collective.
  OnlineRun(Context context, Options options, const Policies& policies, const OnlineOptions& online)
      : context_{std::move(context)},
        options_{std::move(options)},
        policies_{policies},
        online_{online} {
    collectively([&] {
      options_.check();
      online_.check();
      require_same(context_.ranks(), settings_of(options_));
      require_same(context_.ranks(), settings_of(online_));
      if (options_.epochs || !options_.checkpoint.empty())
        fail(
            "an online learner takes no `epochs` or `checkpoint`; give the steps to its train, and "
            "call its save");
      if constexpr (requires { model_ = *options_.start; })
        model_ = options_.start.value_or(Model{});
      method_ = std::make_unique<Method>(context_, options_, policies_, model_);
    });
  }

  void add(const std::function<Dataset()>& rows) override {
    collectively([&] {
      const Communicator& ranks = context_.ranks();
      Dataset data = rows();
      data.check();
      std::array flags{int{data.rows() > 0}, int{data.schema.classes.size() > 0},
                       int{data.weights.size() > 0}};
      all_reduce<Maximum>(ranks, flags);
      if (flags[0] == 0) return;
      const Values weights = data.weights;
      if (memory_ && !data.schema.missing) data.schema.missing = memory_->schema.missing;
      data = method_->prepare(unify(ranks, std::move(data), Method::needs_labels), flags[2] == 1);
      const double factor = flags[2] == 1 ? mean_weight(ranks, weights) : 1;
      Schema schema = memory_ ? memory_->schema : method_->first_schema(data);
      data = conform_to_stream(std::move(data), schema, flags[1] == 1);
      const auto kept = usable(data, schema);
      method_->check(data, kept, schema);
      ranks.check_peers();
      if (!memory_) open_memory(data, schema);
      memory_->schema = std::move(schema);
      memory_->weighted = memory_->weighted || flags[2] == 1;
      memory_->add(data, kept, factor);
    });
  }

  OnlineReport train(Index steps, const Observer& observer) override {
    OnlineReport report;
    collectively([&] {
      Stopwatch watch;
      std::array bounds{steps, -steps};
      all_reduce<Maximum>(context_.ranks(), bounds);
      if (bounds[0] != -bounds[1] || !Range{0, Index{1} << 40}.contains(steps))
        fail("the number of steps must be from 0 to 2^40, and the same on all ranks");
      if (steps > 0 && refresh(report)) run_steps(steps, observer, report);
      describe(context_, report, watch);
    });
    report.rows = rows();
    report.steps = counts_.steps;
    report.remembered = memory_ ? std::min(rows(), memory_->size()) : 0;
    return report;
  }

  void save(const std::filesystem::path& path) const override {
    collectively([&] {
      std::optional<RecordWriter> writer;
      if (context_.rank() == 0) {
        writer.emplace(path).write<char>(packed(head()));
        if (trained()) writer->write<char>(to_bytes(model_));
      }
      const PutArray put = [&](std::span<const double> values) {
        if (writer) writer->write(values);
      };
      if (memory_) memory_->store(put);
      method_->store(put);
      if (writer) writer->commit();
    });
  }

  void restore(const std::filesystem::path& path) override {
    OnlineRun other{context_, options_, policies_, online_};
    collectively([&] { other.read(path); });
    model_ = std::move(other.model_);
    memory_ = std::move(other.memory_);
    counts_ = other.counts_;
    novelty_ = {};
    stale_ = true;
    method_ = std::make_unique<Method>(context_, options_, policies_, model_);
    method_->state = std::move(other.method_->state);
  }

  [[nodiscard]] const Model& model() const override { return model_; }
  [[nodiscard]] bool trained() const override { return model_.schema().width > 0; }
  [[nodiscard]] Index rows() const override { return memory_ ? memory_->seen : 0; }

 private:
  struct Counts {
    Index steps = 0;
    Index trained_rows = 0;  // The rows that had been added at the last `train`.
    Index fresh = 0;
    Index novelty_rows = 0;  // The rows that had been added at the last fit of the novelty.
  };

  void collectively(const std::function<void()>& body) const {
    const MaskedTraps masked;
    const InstructionScope scope{context_.instructions()};
    context_.collectively(body);
  }

  [[nodiscard]] std::vector<Index> usable(const Dataset& data, const Schema& schema) const {
    const RowFilter filter = usable_rows(context_, data, schema, true);
    std::vector<Index> kept;
    for (Index row = 0; row < data.rows(); ++row) {
      if (Method::needs_labels && !data.y.empty() && data.y[row] == no_label)
        fail("row ", row, " of rank ", context_.rank(), " has no label");
      if (filter.keeps(row)) kept.push_back(row);
    }
    return kept;
  }

  /// Collective.
  void open_memory(const Dataset& data, const Schema& schema) {
    std::array totals{data.rows(), stored_values(data.x)};
    all_reduce<Sum>(context_.ranks(), totals);
    const Index values = schema.sparse ? 2 * ceil_div(totals[1], totals[0]) : schema.width;
    const Index row_bytes = 8 * (values + std::ssize(schema.targets)) + 56;
    const Index capacity =
        online_.memory.value_or(std::clamp<Index>((256 << 20) / row_bytes, 256, 200'000));
    memory_.emplace(context_.ranks(), schema, capacity, options_.seed).values_per_row = values;
  }

  bool refresh(OnlineReport& report) {
    if (rows() == 0) return false;
    if (rows() == counts_.trained_rows && !stale_) return true;
    if (!method_->refresh(*memory_, report)) return false;
    if (rows() > counts_.trained_rows)
      counts_.fresh = rows() - std::exchange(counts_.trained_rows, rows());
    stale_ = false;
    if constexpr (Method::needs_labels) {
      if (method_->wants_novelty()) refresh_novelty();
    }
    return true;
  }

  /// Fits the novelty anew if over 3% of the fresh rows are novel, or the rows have doubled.
  void refresh_novelty() {
    if (rows() < 2 * counts_.novelty_rows) {
      const auto fresh = model_.novelty(memory_->newest(std::min<Index>(counts_.fresh, 1024)).x);
      if (100 * std::ranges::count_if(fresh, [](double own) { return own > 1; }) <=
          3 * std::ssize(fresh))
        return;
    }
    novelty_ = fit_novelty(memory_->unpack(memory_->sample(novelty_rows / 2)).x, memory_->schema,
                           method_->transforms());
  }

  void run_steps(Index steps, const Observer& observer, OnlineReport& report) {
    const Index epochs = ceil_div(steps, method_->most_steps());
    const auto run = [&] {
      const Range own = share({0, steps}, epochs, report.epochs);
      Novelty known;
      if constexpr (Method::needs_labels)
        known = method_->wants_novelty() ? model_.training_region() : Novelty{};
      const double loss =
          method_->run({*memory_, counts_.steps, own, steps, counts_.fresh}, report);
      if (!novelty_.empty())
        std::tie(known, counts_.novelty_rows) =
            std::pair{std::exchange(novelty_, {}), counts_.trained_rows};
      if constexpr (Method::needs_labels) model_.set_novelty(std::move(known));
      counts_.steps += own.size();
      return loss;
    };
    Checkpoints none{context_.ranks()};
    run_epochs(context_.ranks(), epochs, {run, {}}, none, observer, report);
  }

  [[nodiscard]] Json settings() const {
    Json json = settings_of(options_, Role::model);
    json.erase("start");
    json.update(settings_of(online_));
    return unpacked(packed(json));
  }

  [[nodiscard]] Json head() const {
    Json json = {
        {"method", Method::name},
        {"settings", settings()},
        {"trained", trained()},
        {"counts", {counts_.steps, counts_.trained_rows, counts_.fresh, counts_.novelty_rows}}};
    if (memory_)
      json["memory"] = {{"schema", encode(memory_->schema)},
                        {"capacity", memory_->capacity()},
                        {"seen", memory_->seen},
                        {"values", memory_->values_per_row},
                        {"weighted", memory_->weighted}};
    return json;
  }

  /// Collective.
  void read(const std::filesystem::path& path) {
    std::optional<RecordReader> reader;
    if (context_.rank() == 0) reader.emplace(path);
    const auto next = [&]<class T>(T /*type*/) {
      auto values = reader ? reader->read<T>() : std::vector<T>{};
      broadcast(context_.ranks(), values);
      return values;
    };
    const auto text = next(char{});
    Json json = unpacked({text.data(), text.size()});
    if (json["method"] != Method::name)
      fail(path.string(), ": the file is not the state of this kind of online learner");
    const Json ours = settings();
    for (auto each = ours.begin(); each != ours.end(); ++each) {
      if (json["settings"].value(each.key(), *each) != *each)
        fail(path.string(), ": the learner was saved with another `", each.key(), '`');
    }
    counts_ = {json.at("counts").at(0), json["counts"].at(1), json["counts"].at(2),
               json["counts"].at(3)};
    model_ = {};
    if (json.at("trained")) {
      const auto bytes = next(char{});
      model_ = ModelFile{path.string(), {bytes.begin(), bytes.end()}}.get<Model>();
    }
    const GetArray get = [&] { return next(0.0); };
    if (const Json& own = json["memory"]; !own.is_null()) {
      memory_.emplace(context_.ranks(), decode<Schema>(own.at("schema")), own.at("capacity"),
                      options_.seed);
      std::tie(memory_->seen, memory_->values_per_row, memory_->weighted) =
          std::tuple<Index, Index, bool>{own.at("seen"), own.at("values"), own.at("weighted")};
      memory_->restore(get);
    }
    method_->restore(get);
    if (reader) reader->finish();
  }

  Context context_;
  Options options_;
  Policies policies_;
  OnlineOptions online_;
  Model model_;
  std::optional<ReplayMemory> memory_;
  std::unique_ptr<Method> method_;
  Counts counts_;
  Novelty novelty_;    // Newly fitted. The model gets it once it has been trained on those rows.
  bool stale_ = true;  // Whether the method has not been refreshed since it was made.
};

/// The schema of the first rows of a supervised method.
inline Schema supervised_schema(Schema schema) {
  if (schema.targets.empty() && schema.classes.size() == 0)
    fail("the rows have no labels or targets to train on");
  if (schema.width == 0) fail("the rows have no features");
  schema.missing = schema.missing.value_or(Missing::error);
  return schema;
}

}  // namespace lodemill::detail
