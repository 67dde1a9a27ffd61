#pragma once

#include "lodemill/core/config.hpp"

namespace lodemill {

/// What an option affects, and so whether the ranks must agree on its value.
enum class Role {
  model,     ///< Affects the model. All ranks must agree, and so must a resumed run.
  layout,    ///< Affects only how the work is done. All ranks must agree.
  presence,  ///< All ranks must set it or none, but their values may differ, as paths do.
  own        ///< May differ between ranks.
};

/// The description of one option, or of one result in a report.
struct Field {
  std::string_view name;
  std::string_view help;
  Role role = Role::model;
};

namespace detail {

/// Fields are keyed by the number of the line that declares them, which must be below this limit.
inline constexpr int field_lines = 160;

template <int Number>
struct Line {
  static_assert(Number < field_lines,
                "Move this LODEMILL_FIELD up in its file, or raise field_lines.");
};

template <class Struct, class Visit, int Number>
void visit_line(Struct& object, Visit& visit, Line<Number> line) {
  if constexpr (requires { Struct::field(line, object, visit); })
    Struct::field(line, object, visit);
}

}  // namespace detail

/// Calls `visit(field, value)` for each `LODEMILL_FIELD` of `object` in order, its `Base`'s first.
template <class Struct, class Visit>
void for_each_field(Struct& object, Visit visit) {
  if constexpr (requires { typename Struct::Base; })
    for_each_field(static_cast<const typename Struct::Base&>(object), visit);
  [&]<int... Number>(std::integer_sequence<int, Number...>) {
    (detail::visit_line(object, visit, detail::Line<Number>{}), ...);
  }(std::make_integer_sequence<int, detail::field_lines>{});
}

/// An enumeration whose `names_of` lists a word for each value, in their order.
template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { names_of(value); };

template <NamedEnum Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

}  // namespace lodemill

/// Declares a data member, with its sentence of help and perhaps a `Role`. Its default follows:
///
///     LODEMILL_FIELD(Index, min_leaf, "The fewest rows in a leaf") = 1;
///
/// The check across ranks, checkpoints, the command line and the manual's tables all read this.
#define LODEMILL_FIELD(Type, name, ...)                                            \
  static_assert(std::is_empty_v<::lodemill::detail::Line<__LINE__>>);              \
  static void field(::lodemill::detail::Line<__LINE__>, auto& self, auto& visit) { \
    visit(::lodemill::Field{#name, __VA_ARGS__}, self.name);                       \
  }                                                                                \
  Type name
