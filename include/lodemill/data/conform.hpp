#pragma once

#include "lodemill/data/dataset.hpp"

namespace lodemill {

/// The features of `data` as `schema` orders and numbers them. Columns and categories are matched
/// by name, and a category that `schema` lacks becomes missing. Throws if a column is absent. A
/// schema of sparse rows takes any width.
LODEMILL_API Features features_of(const Dataset& data, const Schema& schema);

/// Converts `data` to `schema`: its features as by `features_of`, and its classes matched by name.
/// Classes that `schema` lacks get labels of their own.
LODEMILL_API Dataset conform(Dataset data, const Schema& schema);

namespace detail {

/// `data` for a method that takes only numbers: TRUE and FALSE become 1 and 0, and other categories
/// are an error. `method` names the method in that message.
LODEMILL_API Dataset with_numbers_only(Dataset data, std::string_view method);

}  // namespace detail

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/data/detail/conform_impl.hpp"
#endif
