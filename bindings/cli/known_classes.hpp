#pragma once

#include <lodemill/data/cluster_scores.hpp>
#include <lodemill/parallel/context.hpp>

#include "summary.hpp"

namespace cli {

/// Compares clusters with the labels of a file, over any number of batches. Classes are told apart
/// by name, and "-1" or "noise" is noise.
class KnownClasses {
 public:
  void add(const lm::Dataset& rows, std::span<const lm::Label> clusters) {
    if (rows.y.empty()) return;
    const lm::ClusterScores scores{rows.y, clusters};
    for (const auto& [pair, number] : scores.counts())
      counts_[{rows.schema.classes.name(pair.first), pair.second}] += number;
  }

  /// Adds the scores of all ranks, with `prefix` before their names. Collective.
  void report(const lm::Context& context, Summary& summary, const std::string& prefix) const {
    context.collectively([&] {
      std::map<std::string, lm::Label> labels = {{"-1", -1}, {"-1.0", -1}, {"noise", -1}};
      lm::ClusterScores::Counts all;
      for (const Json& theirs : all_gather_json(context.ranks(), counts_)) {
        for (const auto& [pair, number] : theirs.get<decltype(counts_)>()) {
          all[{labels.emplace(pair.first, labels.size()).first->second, pair.second}] += number;
        }
      }
      if (all.empty()) return;
      const lm::ClusterScores scores{all};
      const double hit_rate = scores.hit_rate();
      summary.json.update({{prefix + "hit_rate", hit_rate},
                           {prefix + "adjusted_rand_index", scores.adjusted_rand_index()},
                           {"test_accuracy", hit_rate}});
      summary.line(
          prefix.empty() ? "Hit rate" : "Test",
          percent(hit_rate) + ", adjusted Rand index " + fixed(scores.adjusted_rand_index(), 4));
    });
  }

 private:
  std::map<std::pair<std::string, lm::Label>, lm::Index> counts_;
};

}  // namespace cli
