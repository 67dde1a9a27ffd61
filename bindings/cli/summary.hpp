#pragma once

#include <algorithm>
#include <iomanip>
#include <lodemill/core/detail/json.hpp>
#include <lodemill/data/metrics.hpp>
#include <lodemill/data/target_scores.hpp>
#include <optional>
#include <sstream>
#include <string>

#include "settings.hpp"

namespace cli {

inline std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

/// With three significant digits.
inline std::string roughly(double value) {
  std::ostringstream text;
  text << std::setprecision(3) << value;
  return text.str();
}

inline std::string shape_name(lm::Shape shape) {
  return std::to_string(shape.data) + 'x' + std::to_string(shape.model);
}

inline std::string percent(std::optional<double> share) {
  return share ? fixed(100 * *share, 2) + '%' : "-";
}

/// As in "32,561 rows".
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

/// The library calls an option `max_depth`, and the command line --max-depth.
inline std::string with_option_names(std::string message) {
  for (auto open = message.find('`'); open != std::string::npos;
       open = message.find('`', open + 1)) {
    const auto close = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
    if (close == std::string::npos || close == open + 1 || message[close] != '`') continue;
    std::string name = message.substr(open + 1, close - open - 1);
    std::ranges::replace(name, '_', '-');
    message.replace(open, close - open + 1, "--" + name);
  }
  return message;
}

/// What a command has to say, for people and as JSON.
struct Summary {
  lm::Json json = lm::Json::object();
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

  /// What a model was trained on.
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

  void add(const lm::TargetScores& scores, const std::vector<std::string>& names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const lm::TargetScore& score = scores.targets[i];
      if (score.rows == 0) continue;
      const auto explained = score.r_squared();
      json["test_targets"].push_back(
          {{"name", names[i]},
           {"rows", score.rows},
           {"rmse", score.rmse()},
           {"r_squared", explained ? lm::Json(*explained) : lm::Json()}});
      line(i == 0 ? "Error" : "", lm::printable(names[i]) + ": root mean square " +
                                      roughly(score.rmse()) +
                                      (explained ? ", R squared " + fixed(*explained, 4) : ""));
    }
  }

  void add(const lm::Scores& scores) {
    const auto accuracy = scores.accuracy();
    if (!accuracy) return;
    json["test_accuracy"] = *accuracy;
    json["test_rows"] = scores.rows();
    line("Accuracy", percent(accuracy) + " of " + count(scores.rows(), "row"));
    const auto fraction = [](std::optional<double> share) {
      return share ? lm::Json(*share) : lm::Json();
    };
    std::ostringstream table;
    table << std::setw(21) << "precision" << std::setw(9) << "recall" << std::setw(11) << "rows"
          << "  class\n";
    for (const auto& score : scores.classes()) {
      json["test_classes"].push_back({{"name", score.name},
                                      {"rows", score.actual},
                                      {"precision", fraction(score.precision())},
                                      {"recall", fraction(score.recall())}});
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
  }
};

}  // namespace cli
