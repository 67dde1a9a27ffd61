#pragma once

#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/names.hpp"
#include "lodemill/io/detail/dialect.hpp"

namespace lodemill::detail {

/// Whether `text` starts with the `@relation` line of an ARFF (Weka) file, after any comments.
inline bool is_arff(std::string_view text, char newline) {
  std::string_view line;
  while (!text.empty() && (line.empty() || line.front() == '%')) line = take_line(text, newline);
  return lower_case(line.substr(0, 9)) == "@relation";
}

/// Adds the field that `@attribute NAME TYPE` declares, given the text after the keyword.
inline void declare_attribute(std::string_view text, Dialect& dialect) {
  if (const auto close = text.rfind('}'); text.find('%', close) != std::string_view::npos)
    text = text.substr(0, close + 1);
  const auto brace = text.ends_with('}') ? text.find('{') : std::string_view::npos;
  const auto words = split_fields(text.substr(0, brace), RowSyntax{});
  const bool nominal = brace != std::string_view::npos;
  const std::string type = nominal || words.size() < 2 ? "" : lower_case(words[1]);
  const bool numeric = type == "numeric" || type == "real" || type == "integer";
  if (!(nominal && words.size() == 1) && !numeric && type != "string" && type != "date")
    fail("an attribute needs a name and a type: numeric, string, date, or categories in braces");
  dialect.header.push_back(words[0]);
  auto& profile = dialect.profiles.emplace_back();
  profile.kind = numeric ? CellKind::number : CellKind::word;
  if (!nominal) return;
  for (auto& name : split_fields(text.substr(brace + 1, text.size() - brace - 2), dialect.syntax))
    profile.declared.insert(std::move(name));
}

/// Reads the column names and types from the header of a dense ARFF file, and moves `dialect.body`
/// past it. The rows below are CSV.
inline void read_arff_header(const FileHead& head, Dialect& dialect) {
  RowSyntax& syntax = dialect.syntax;
  syntax.delimiter = head.options.delimiter.value_or(',');
  syntax.comment = '%';
  auto rest = head.text.substr(dialect.body);
  const auto fail_at = [&](const char* place, std::string_view cause) {
    fail(head.name, ':', head.line_at(place - head.text.data(), syntax.newline), ": ", cause);
  };
  for (std::string keyword; keyword != "@data";) {
    if (rest.empty()) fail(head.name, ": the ARFF file has no @data line");
    const auto line = take_line(rest, syntax.newline);
    keyword = lower_case(line.substr(0, line.find_first_of(" \t")));
    try {
      if (keyword == "@attribute") declare_attribute(line.substr(keyword.size()), dialect);
    } catch (const Error& error) {
      fail_at(line.data(), error.what());
    }
  }
  if (dialect.header.empty()) fail(head.name, ": the ARFF file declares no attribute");
  if (RowCursor first{rest, syntax};
      first.next() && first.row().find('{') == first.row().find_first_not_of(" \t"))
    fail_at(first.row().data(), "this is a sparse ARFF file; save it as a dense one, or as libsvm");
  dialect.body = rest.data() - head.text.data();
  dialect.header_note = "the ARFF attributes are the header";
  syntax.fields = std::ssize(dialect.header);
}

}  // namespace lodemill::detail
