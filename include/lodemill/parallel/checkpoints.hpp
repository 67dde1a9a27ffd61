#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lodemill/core/digest.hpp"
#include "lodemill/core/model_file.hpp"
#include "lodemill/core/report.hpp"
#include "lodemill/data/dataset.hpp"
#include "lodemill/parallel/agreement.hpp"

namespace lodemill::detail {

/// A run's state between two epochs, and what it belongs to.
struct Checkpoint {
  static constexpr std::string_view kind = "checkpoint";

  Json settings;  ///< The method, the options that shape the model, and a digest of the data.
  Json state;

  [[nodiscard]] Json to_json() const {
    return {{"settings", settings}, {"state", state}, {"digest", sum()}};
  }

  static Checkpoint from_json(const Json& json) {
    Checkpoint checkpoint{json.at("settings"), json.at("state")};
    if (json.at("digest") != checkpoint.sum()) fail("its content does not match its digest");
    return checkpoint;
  }

 private:
  [[nodiscard]] std::uint64_t sum() const {
    return digest(Json::to_cbor(state), digest(Json::to_cbor(settings)));
  }
};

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
  return digest(Json::to_cbor(data.schema.to_json()), all_reduce<Sum>(ranks, sum));
}

/// Writes and reads the checkpoints of one run, on the first rank.
class Checkpoints {
 public:
  /// `options` has `checkpoint`, `resume` and `to_json()`. `data_digest` is called only if there is
  /// a file. Throws if that cannot be written, or is to be resumed and belongs to another run.
  /// Collective.
  template <class Options>
  Checkpoints(const Communicator& ranks, std::string_view method, const Options& options,
              const std::function<std::uint64_t()>& data_digest)
      : ranks_{ranks}, path_{options.checkpoint} {
    if (path_.empty()) return;
    Json& settings = saved_.settings = options.to_json();
    for (const char* layout : {"shape", "machine", "assignment", "index", "checkpoint", "resume"})
      settings.erase(layout);
    settings.update({{"method", method}, {"data", data_digest()}});
    std::vector<std::uint8_t> packed;
    if (ranks.rank() == 0) {
      const OutputFile trial{path_};
      if (options.resume && std::filesystem::exists(path_)) packed = Json::to_cbor(load_state());
    }
    broadcast(ranks, packed);
    if (!packed.empty()) saved_.state = Json::from_cbor(packed);
    starts_afresh_ = options.resume && packed.empty();
  }

  /// Calls `restore(state)` if there is one to resume from, the first time only. It returns the
  /// epochs done.
  template <class Restore>
  void resume(Report& report, Restore restore) {
    if (std::exchange(starts_afresh_, false))
      report.notes.push_back(
          concat("there is no checkpoint ", path_.string(), " yet, so the run starts afresh"));
    if (saved_.state.is_null()) return;
    try {
      report.notes.push_back(
          concat("resumed after epoch ", restore(std::exchange(saved_.state, {}))));
    } catch (const Json::exception& error) {
      fail(path_.string(), ": the checkpoint is damaged: ", error.what());
    }
  }

  /// Stores `state()`, which is collective: after the first epoch and the `last`, and in between
  /// after a second or more, as often as costs under a tenth of the time. Collective.
  void after_epoch(bool last, const std::function<Json()>& state) {
    if (path_.empty()) return;
    waited_ += watch_.lap();
    if (!any_of(ranks_, last || waited_ >= pause_)) return;
    const Checkpoint checkpoint{saved_.settings, state()};
    if (ranks_.rank() == 0) save(checkpoint, path_);
    pause_ = std::max(1.0, 10 * all_reduce<Maximum>(ranks_, watch_.lap()));
    waited_ = 0;
  }

 private:
  [[nodiscard]] Json load_state() const {
    auto [settings, state] = load<Checkpoint>(path_);
    const auto differs = [&, &theirs = settings](const std::string& name) {
      return !theirs.contains(name) || theirs[name] != saved_.settings[name];
    };
    if (differs("method")) fail(path_.string(), ": the checkpoint is of another method");
    for (const auto& [name, value] : saved_.settings.items()) {
      if (name != "data" && differs(name))
        fail(path_.string(), ": the checkpoint is of a run with another `", name, "`");
    }
    if (differs("data")) fail(path_.string(), ": the checkpoint is of a run on other data");
    return state;
  }

  const Communicator& ranks_;
  std::filesystem::path path_;
  Checkpoint saved_;
  bool starts_afresh_ = false;
  Stopwatch watch_;
  double waited_ = 0;
  double pause_ = 0;
};

}  // namespace lodemill::detail
