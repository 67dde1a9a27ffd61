#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/detail/json.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/io/detail/checkpoint_file.hpp"
#include "lodemill/parallel/detail/agreement.hpp"

namespace lodemill::detail {

/// The part of one value in a digest of data. Parts are added up, so any layout gives the same sum.
inline std::uint64_t digest_of(Index row, Index column, double value) {
  if (value == 0) return 0;
  const auto place = Random::mix(Random::mix(static_cast<std::uint64_t>(row) + 1) +
                                 static_cast<std::uint64_t>(column));
  return Random::mix(place + (std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value)));
}

/// Of all ranks' unified rows. Collective.
inline std::uint64_t digest_of(const Communicator& ranks, const Dataset& data) {
  std::array first{data.rows()};
  exclusive_scan<Sum>(ranks, first);
  auto sum = static_cast<std::uint64_t>(data.rows());
  data.x.for_each({0, data.rows()}, [&](Index row, Index column, double value) {
    sum += digest_of(first[0] + row, column, value);
  });
  data.targets.for_each({0, data.targets.rows()}, [&](Index row, Index column, double value) {
    sum += digest_of(first[0] + row, -2 - column, value);
  });
  for (Index row = 0; row < std::ssize(data.y); ++row)
    sum += digest_of(first[0] + row, -1, static_cast<double>(data.y[row]));
  return digest(packed(data.schema.to_json()), all_reduce<Sum>(ranks, sum));
}

/// Where a run stands after an epoch.
enum class Stage { running, stopped, finished };

/// Writes and reads the checkpoints of one run, on the first rank.
class Checkpoints {
 public:
  /// `options` has `checkpoint`, `resume` and `to_json()`. `data_digest` is called only if there is
  /// a file. Throws if that cannot be written, is to be resumed and belongs to another run, or
  /// would
  /// be overwritten and is anything but a finished run's checkpoint. Collective.
  template <class Options>
  Checkpoints(const Communicator& ranks, std::string_view method, const Options& options,
              const std::function<std::uint64_t()>& data_digest)
      : ranks_{ranks}, path_{options.checkpoint} {
    if (path_.empty()) return;
    Json settings = options.to_json();
    for (const char* layout : {"shape", "machine", "assignment", "index", "checkpoint", "resume"})
      settings.erase(layout);
    settings["method"] = method;
    settings["data"] = data_digest();
    settings_ = std::move(settings);
    if (ranks.rank() == 0) open(options.resume);
    resumes_ = any_of(ranks, reader_.has_value());
    starts_afresh_ = options.resume && !resumes_;
  }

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

  /// Stores what `store` puts on the first rank: after the first epoch and the last, and in between
  /// after a second or more, as often as costs under a tenth of the time. A write that fails leaves
  /// the file as it was, and is only a warning, since an error would lose the run. Collective.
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
  void open(bool resume) {
    const OutputFile trial{path_};
    if (!std::filesystem::is_regular_file(path_) || std::filesystem::is_empty(path_)) return;
    const auto text = reader_.emplace(path_).read<char>();
    const Json theirs = unpacked({text.data(), text.size()});
    if (!resume) {
      if (!theirs.value("finished", false))
        fail(path_.string(), ": the checkpoint may be of an unfinished run; set `resume` to go on ",
             "from it, or remove it to start afresh");
      return reader_.reset();
    }
    const Json ours = unpacked(packed(settings_));
    const auto differs = [&](const std::string& name) {
      return !theirs.contains(name) || theirs[name] != ours[name];
    };
    if (differs("method")) fail(path_.string(), ": the checkpoint is of another method");
    for (auto each = ours.begin(); each != ours.end(); ++each) {
      if (each.key() != "data" && differs(each.key()))
        fail(path_.string(), ": the checkpoint is of a run with another `", each.key(), "`");
    }
    if (differs("data")) fail(path_.string(), ": the checkpoint is of a run on other data");
  }

  const Communicator& ranks_;
  std::filesystem::path path_;
  Json settings_;  // The method, the options that shape the model, and a digest of the data.
  std::optional<RecordReader> reader_;
  bool resumes_ = false;
  bool starts_afresh_ = false;
  Stopwatch watch_;
  double waited_ = 0;
  double pause_ = 0;
};

}  // namespace lodemill::detail
