#pragma once

#include <iomanip>
#include <lodemill/core/error.hpp>
#include <map>
#include <sstream>
#include <vector>

namespace bindings {

/// Reads comma-separated items up to a blank. An item in double quotes may hold commas and blanks.
inline std::vector<std::string> read_items(std::istream& text) {
  const auto at_end = [&] {
    return text.peek() == EOF ||
           std::string_view{" \t\n"}.find(static_cast<char>(text.peek())) != std::string_view::npos;
  };
  std::vector<std::string> items;
  while (!at_end()) {
    if (!items.empty() && text.get() != ',')
      throw lodemill::Error{"there is text after a closing quote"};
    std::string& item = items.emplace_back();
    if (text.peek() == '"') {
      if (!(text >> std::quoted(item))) throw lodemill::Error{"a quote is not closed"};
      continue;
    }
    while (!at_end() && text.peek() != ',') item += static_cast<char>(text.get());
  }
  return items;
}

/// The options of a text like `trees=200 hidden=64,64`, each of which must be taken.
class OptionList {
 public:
  explicit OptionList(const char* options) {
    std::istringstream text{options != nullptr ? options : ""};
    for (std::string name; std::getline(text >> std::ws, name, '=');) {
      if (text.eof() || name.find(' ') != std::string::npos)
        throw lodemill::Error{"write each option as name=value, not \"" +
                              lodemill::printable(name) + '"'};
      std::ranges::replace(name, '-', '_');
      items_[name] = read_items(text);
    }
  }

  /// Calls `use(items)` if the option is given.
  void take(std::string_view name,
            const std::function<void(const std::vector<std::string>&)>& use) {
    known_ += (known_.empty() ? "" : ", ") + std::string{name};
    const auto given = items_.extract(std::string{name});
    try {
      if (given) use(given.mapped());
    } catch (const lodemill::Error& error) {
      throw lodemill::Error{'`' + given.key() + "`: " + error.what()};
    }
  }

  /// The same for an option of one item.
  void take_one(std::string_view name, const std::function<void(const std::string&)>& use) {
    take(name, [&](const std::vector<std::string>& items) {
      if (items.size() != 1)
        throw lodemill::Error{"give one value, in double quotes if it has a comma"};
      use(items.front());
    });
  }

  /// Throws if an option was not taken.
  void finish() const {
    if (!items_.empty())
      throw lodemill::Error{"there is no option `" + lodemill::printable(items_.begin()->first) +
                            "`; there are " + known_};
  }

 private:
  std::map<std::string, std::vector<std::string>> items_;
  std::string known_;
};

}  // namespace bindings
