#pragma once

#include <iomanip>
#include <lodemill/data/metrics.hpp>
#include <lodemill/data/target_scores.hpp>
#include <lodemill/parallel/transfers.hpp>
#include <lodemill/training/machine.hpp>
#include <sstream>

#include "../text/option_text.hpp"
#include "../text/report_json.hpp"
#include "settings.hpp"

namespace cli {

using bindings::shape_name;
using bindings::to_json;
using bindings::with_hyphens;

inline std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

/// Formats `value` with three significant digits.
inline std::string roughly(double value) {
  std::ostringstream text;
  text << std::setprecision(3) << value;
  return text.str();
}

inline std::string percent(std::optional<double> share) {
  return share ? fixed(100 * *share, 2) + '%' : "-";
}

/// A number and its noun, as in "32,561 rows".
inline std::string count(lm::Index number, const std::string& noun,
                         const std::string& plural = "") {
  std::string digits = std::to_string(number);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3)
    digits.insert(digits.begin() + place, ',');
  return digits + ' ' + (number == 1 ? noun : plural.empty() ? noun + 's' : plural);
}

inline std::string listing(const std::vector<std::string>& names) {
  std::string text;
  for (const auto& name : names) text += (text.empty() ? "" : ", ") + name;
  return lm::printable(lm::shorten(text, 80));
}

/// Rewrites option names in a message from the library's `max_depth` to --max-depth.
inline std::string with_option_names(std::string message) {
  for (auto open = message.find('`'); open != std::string::npos;
       open = message.find('`', open + 1)) {
    const auto close = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
    if (close == std::string::npos || close == open + 1 || message[close] != '`') continue;
    const std::string name = with_hyphens(message.substr(open + 1, close - open - 1));
    message.replace(open, close - open + 1, "--" + name);
  }
  return message;
}

/// Every rank's `own`, in rank order. Collective.
inline std::vector<Json> all_gather_json(const lm::Communicator& ranks, const Json& own) {
  const auto texts =
      lm::all_gather(ranks, own.dump(-1, ' ', false, Json::error_handler_t::replace));
  std::vector<Json> all;
  for (const auto text : texts.views()) all.push_back(Json::parse(text.begin(), text.end()));
  return all;
}

/// A command's results, as text and as JSON.
struct Summary {
  Json json = Json::object();
  std::string text;

  void line(std::string topic, const std::string& words) {
    topic.resize(std::max<std::size_t>(topic.size() + 1, 12), ' ');
    text += topic + words + '\n';
  }

  void note(const std::string& words) {
    json["notes"].push_back(with_option_names(words));
    line("", with_option_names(words));
  }

  void warn(const std::string& words) {
    json["warnings"].push_back(with_option_names(words));
    line("Warning", with_option_names(words));
  }

  /// Describes the features, targets and classes that a model was trained on.
  void add(const lm::Schema& schema) {
    json["features"] = schema.width;
    lm::Index categorical = 0;
    for (const auto& column : schema.columns) categorical += column.categories.empty() ? 0 : 1;
    line("Features",
         std::to_string(schema.width) +
             (categorical > 0 ? " (" + std::to_string(categorical) + " categorical)" : ""));
    if (!schema.targets.empty()) {
      json["targets"] = schema.targets;
      line("Targets", listing(schema.targets));
    }
    if (schema.classes.size() == 0) return;
    json["classes"] = schema.classes.names;
    line("Label", lm::printable(schema.label.empty() ? "" : schema.label + ", with ") +
                      count(schema.classes.size(), "class", "classes") + ": " +
                      listing(schema.classes.names));
  }

  /// Lists the features whose share is not 0: all as JSON, and the `most` largest as text.
  void add_by_feature(const std::string& key, const std::string& topic,
                      const std::vector<double>& shares, const lm::Schema& schema,
                      std::size_t most) {
    json[key] = Json::object();
    std::vector<lm::Index> used;
    for (lm::Index i = 0; i < std::ssize(shares); ++i) {
      if (shares[i] != 0) used.push_back(i);
    }
    std::ranges::stable_sort(used, std::greater{}, [&](lm::Index i) { return shares[i]; });
    for (std::size_t place = 0; place < used.size(); ++place) {
      const auto name = schema.name(used[place]);
      json[key][name] = shares[used[place]];
      if (place >= most) continue;
      const auto share = percent(shares[used[place]]);
      line(place == 0 ? topic : "",
           std::string(std::max<std::size_t>(7, share.size()) - share.size(), ' ') + share + "  " +
               lm::printable(name));
    }
  }

  void add_novel(lm::Index novel, lm::Index rows) {
    json["novel_rows"] = novel;
    line("Novel", count(novel, "row") +
                      (rows > 0 ? " (" + percent(lm::ClassScore::ratio(novel, rows)) + ")" : "") +
                      " unlike those of training");
  }

  /// Adds the errors of each target. The names in the JSON start with the `prefix`.
  void add(const lm::TargetScores& scores, const std::vector<std::string>& names,
           const std::string& prefix) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const lm::TargetScore& score = scores.targets[i];
      if (score.rows == 0) continue;
      const auto explained = score.r_squared();
      json[prefix + "targets"].push_back(
          {{"name", names[i]},
           {"rows", score.rows},
           {"rmse", score.rmse()},
           {"mae", score.mean_absolute_error()},
           {"median_relative_error", to_json(score.median_relative_error())},
           {"r_squared", to_json(explained)}});
      line(i == 0 ? "Error" : "", lm::printable(names[i]) + ": root mean square " +
                                      roughly(score.rmse()) + ", mean absolute " +
                                      roughly(score.mean_absolute_error()) + ", median relative " +
                                      percent(score.median_relative_error()) +
                                      (explained ? ", R squared " + fixed(*explained, 4) : ""));
    }
  }

  void add(const lm::Scores& scores, const std::string& prefix) {
    const auto accuracy = scores.accuracy();
    if (!accuracy) return;
    json[prefix + "accuracy"] = *accuracy;
    json[prefix + "rows"] = scores.rows();
    line("Accuracy", percent(accuracy) + " of " + count(scores.rows(), "row"));
    for (const auto& [key, topic, value] :
         {std::tuple{"log_loss", "Log-loss", scores.log_loss()}, {"auc", "AUC", scores.auc()}}) {
      if (value) json[prefix + key] = *value;
      if (value) line(topic, fixed(*value, 4));
    }
    std::ostringstream table;
    table << std::setw(21) << "precision" << std::setw(9) << "recall" << std::setw(11) << "rows"
          << "  class\n";
    for (const auto& score : scores.classes()) {
      json[prefix + "classes"].push_back({{"name", score.name},
                                          {"rows", score.actual},
                                          {"precision", to_json(score.precision())},
                                          {"recall", to_json(score.recall())}});
      table << std::setw(21) << percent(score.precision()) << std::setw(9)
            << percent(score.recall()) << std::setw(11) << score.actual << "  "
            << lm::printable(score.name) << '\n';
    }
    if (const auto known = scores.model_classes().size(); std::ssize(scores.classes()) > known) {
      warn("there are labels that training did not see, such as \"" +
           lm::printable(scores.classes()[known].name) + '"');
    }
    constexpr std::size_t most_lines = 40;
    if (scores.classes().size() <= most_lines) text += table.str();
    add_confusion(scores, prefix);
  }

 private:
  /// A row for each true class, and a column for each predicted one.
  void add_confusion(const lm::Scores& scores, const std::string& prefix) {
    const lm::Index classes = std::ssize(scores.classes());
    for (lm::Index actual = 0; classes <= 256 && actual < classes; ++actual) {
      std::vector<lm::Index> rows;
      std::ostringstream cells;
      for (lm::Index predicted = 0; predicted < classes; ++predicted)
        cells << std::setw(9) << rows.emplace_back(scores.confusion(actual, predicted));
      json[prefix + "confusion"].push_back(rows);
      if (classes <= 10)
        line(actual == 0 ? "Confusion" : "",
             cells.str() + "  are " + lm::printable(scores.classes()[actual].name));
    }
  }
};

}  // namespace cli
