#pragma once

// What the opaque types of lodemill.h are, and how a failure becomes a status.

#include <lodemill/lodemill.h>

#include <lodemill/bp/model.hpp>
#include <lodemill/cluster/model.hpp>
#include <lodemill/linear/model.hpp>
#include <lodemill/som/model.hpp>
#include <lodemill/tree/ensemble.hpp>
#include <lodemill/tree/model.hpp>
#include <variant>

namespace lm = lodemill;

struct lodemill_data {
  lm::Dataset rows;                 ///< Its schema is not complete.
  std::vector<lm::Values> columns;  ///< The features, if they came in several arrays.
  std::map<lm::Index, std::vector<std::string>> categories;
  std::exception_ptr error;  ///< The first failure of a function that fills it.
};

struct lodemill_model {
  std::variant<lm::Network, lm::LinearModel, lm::TreeModel, lm::Ensemble, lm::ClusterModel,
               lm::SomModel>
      model;
  std::string report = "{}";
  std::map<std::string, lm::RowMatrix> numbers = {};  ///< The report's values, by name.
  std::optional<std::vector<lm::Label>> labels = {};  ///< The cluster or unit of each training row.
};

namespace bindings {

/// Keeps the message of the exception that is being handled.
void keep_message() noexcept;

/// Runs `body`, and returns its status.
template <class Body>
int guarded(Body body) noexcept try {
  body();
  return LODEMILL_OK;
} catch (...) {
  keep_message();
  return LODEMILL_ERROR;
}

/// Throws if a handle or a string is null.
template <class T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) throw lm::Error{std::string{what} + " is null"};
  return *pointer;
}

inline std::string string_at(const char* text, const char* what) { return &required(text, what); }

/// The rows that `data` describes. Throws the first error that occurred in filling it.
lm::Dataset dataset_of(const lodemill_data* data);

/// Copies `numbers` into a matrix of one column.
template <class Numbers>
lm::RowMatrix column_of(const Numbers& numbers) {
  lm::RowMatrix column{std::ssize(numbers), 1};
  std::transform(numbers.begin(), numbers.end(), column.data(),
                 [](auto value) { return static_cast<double>(value); });
  return column;
}

}  // namespace bindings
