#pragma once

#include <filesystem>

#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/detail/checkpoint_file.hpp"
#include "lodemill/io/detail/settings.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

/// The hash of one cell. A data set's digest sums these, and so does not depend on the layout.
inline std::uint64_t digest_of(Index row, Index column, double value) {
  if (value == 0) return 0;
  const auto place = Random::mix(Random::mix(static_cast<std::uint64_t>(row) + 1) +
                                 static_cast<std::uint64_t>(column));
  return Random::mix(place + (std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value)));
}

/// The digest of the values of all ranks' rows, after `unify`. Collective.
inline std::uint64_t digest_of(const Communicator& ranks, const Dataset& data) {
  const Index first = global_range(ranks, data.rows()).begin;
  auto sum = static_cast<std::uint64_t>(data.rows());
  data.x.for_each({0, data.rows()}, [&](Index row, Index column, double value) {
    sum += digest_of(first + row, column, value);
  });
  data.targets.for_each({0, data.targets.rows()}, [&](Index row, Index column, double value) {
    sum += digest_of(first + row, -2 - column, value);
  });
  for (Index row = 0; row < std::ssize(data.y); ++row)
    sum += digest_of(first + row, -1, static_cast<double>(data.y[row]));
  data.weights.for_each({0, data.weights.size()}, [&](Index row, double weight) {
    sum += digest_of(first + row, std::numeric_limits<Index>::min(), weight);
  });
  return all_reduce<Sum>(ranks, sum);
}

/// Where a run stands after an epoch.
enum class Stage { running, stopped, finished };

/// Writes and reads the checkpoints of one run, on the first rank.
class Checkpoints {
 public:
  /// Writes none.
  explicit Checkpoints(const Communicator& ranks) : ranks_{ranks} {}

  /// `options` has `checkpoint` and `resume`. Throws if the file is unwritable, is to be resumed
  /// and has other options, or would be overwritten and is anything but a finished run's
  /// checkpoint. Collective.
  template <class Options>
  Checkpoints(const Communicator& ranks, std::string_view method, const Options& options)
      : ranks_{ranks}, path_{options.checkpoint} {
    if (path_.empty()) return;
    settings_ = settings_of(options, Role::model);
    settings_["method"] = method;
    std::array<Index, 2> versions{};
    if (ranks.rank() == 0 && open(options.resume)) {
      require_same_settings(settings_of(Options{}, Role::model));
      versions = {reader_->version(), stored_.value("defaults", 1)};
    }
    all_reduce<Maximum>(ranks, versions);
    resumes_ = versions[0] > 0;
    starts_afresh_ = options.resume && !resumes_;
    if (resumes_) std::tie(version_, defaults_) = std::pair{versions[0], versions[1]};
    settings_["defaults"] = defaults_;
  }

  /// Records the training rows, and throws if the run to resume had others. `values` gives their
  /// digest, and is called only if there is a file. Collective.
  void bind_data(const Schema& schema, const std::function<std::uint64_t()>& values) {
    if (path_.empty()) return;
    const std::uint64_t sum = values();
    settings_["data"] = digest(packed(encode(schema)), sum);
    Schema in_memory = schema;  // Version 1 gave rows in memory no fields.
    in_memory.fields.clear();
    if (reader_ && stored_["data"] != settings_["data"] &&
        stored_["data"] != digest(packed(encode(in_memory)), sum))
      fail(path_.string(), ": the checkpoint is of a run on other data");
  }

  /// The format version of the state that `resume` reads.
  [[nodiscard]] Index version() const { return version_; }

  /// The format version under which the run began. Its defaults stand for unset options.
  [[nodiscard]] Index defaults() const { return defaults_; }

  /// Calls `restore`, which returns the epochs done, if there is a state to resume from; the first
  /// time only. Collective.
  void resume(Report& report, const std::function<Index(const GetArray&)>& restore) {
    if (std::exchange(starts_afresh_, false))
      report.notes.push_back(
          concat("there is no checkpoint ", path_.string(), " yet, so the run starts afresh"));
    if (!std::exchange(resumes_, false)) return;
    const Index epochs = restore([&] {
      auto values = reader_ ? reader_->read<double>() : std::vector<double>{};
      broadcast(ranks_, values);
      return values;
    });
    if (reader_) reader_->finish();
    reader_.reset();
    report.notes.push_back(concat("resumed after epoch ", epochs));
  }

  /// Writes the arrays that `store` puts, on rank 0: after the first and the last epoch, and in
  /// between at intervals of max(1 s, 10 times the last write's time). A failed write leaves the
  /// file as it was, and is only a warning, since an error would lose the run. Collective.
  void after_epoch(Stage stage, Report& report, const std::function<void(const PutArray&)>& store) {
    if (path_.empty()) return;
    waited_ += watch_.lap();
    if (!any_of(ranks_, stage != Stage::running || waited_ >= pause_)) return;
    std::optional<RecordWriter> writer;
    std::string failure;
    const auto attempt = [&](auto step) {
      try {
        if (ranks_.rank() == 0 && failure.empty()) step();
      } catch (const Error& error) {
        failure = concat("the checkpoint is out of date: ", error.what());
      }
    };
    Json head = settings_;
    head["finished"] = stage == Stage::finished;
    attempt([&] { writer.emplace(path_).write<char>(packed(head)); });
    store([&](std::span<const double> values) { attempt([&] { writer->write(values); }); });
    attempt([&] { writer->commit(); });
    broadcast(ranks_, failure);
    if (!failure.empty() && std::ranges::count(report.warnings, failure) == 0)
      report.warnings.push_back(failure);
    pause_ = std::max(1.0, 10 * all_reduce<Maximum>(ranks_, watch_.lap()));
    waited_ = 0;
  }

 private:
  /// Returns whether there is a state to resume from.
  bool open(bool resume) {
    const OutputFile trial{path_};
    if (!std::filesystem::is_regular_file(path_) || std::filesystem::is_empty(path_)) return false;
    const auto text = reader_.emplace(path_).read<char>();
    stored_ = unpacked({text.data(), text.size()});
    if (!resume && !stored_.value("finished", false))
      fail(path_.string(), ": the checkpoint may be of an unfinished run; set `resume` to go on ",
           "from it, or remove it to start afresh");
    if (!resume) reader_.reset();
    return resume;
  }

  void require_same_settings(const Json& defaults) {
    if (stored_["method"] != settings_["method"])
      fail(path_.string(), ": the checkpoint is of another method");
    // What version 1 wrote for an unset option, where that is not today's default.
    Json unset_then = {{"epochs", 0},          {"rate", 0},
                       {"start", 0},           {"hidden", Json::array({128})},
                       {"standardize", false}, {"weight_decay", 0}};
    if (settings_["method"] == "sgd") unset_then["batch"] = 32;
    const Json ours = unpacked(packed(settings_));
    for (auto each = defaults.begin(); each != defaults.end(); ++each) {
      const std::string& name = each.key();
      const bool unset = ours[name] == each.value();
      const bool was_unset =
          !stored_.contains(name) ||
          (reader_->version() == 1 && stored_[name] == unset_then.value(name, each.value()) &&
           !each->is_boolean());
      if (stored_[name] != ours[name] && !(unset && was_unset))
        fail(path_.string(), ": the checkpoint is of a run with another `", name, "`");
    }
  }

  const Communicator& ranks_;
  std::filesystem::path path_;
  Json settings_;  // The method, the options that shape the model, and a digest of the data.
  std::optional<RecordReader> reader_;
  Json stored_;  // The settings in the file, on the first rank.
  Index version_ = checkpoint_version;
  Index defaults_ = checkpoint_version;
  bool resumes_ = false;
  bool starts_afresh_ = false;
  Stopwatch watch_;
  double waited_ = 0;
  double pause_ = 0;
};

}  // namespace lodemill::detail
