// The functions of the C library that fill a `lodemill_data`.

#include "arrays.hpp"
#include "option_list.hpp"

namespace bindings {
namespace {

/// Runs `body(*data)`, and keeps any error for the call that uses the data.
template <class Body>
void fill(lodemill_data* data, Body body) noexcept try {
  if (data != nullptr && !data->error) body(*data);
} catch (...) {
  data->error = std::current_exception();
}

/// Compressed rows in the form in which `lm::Features` takes Eigen's.
template <class T>
struct CompressedRows {
  using Scalar = T;
  using PlainObject = CompressedRows;
  static constexpr bool IsRowMajor = true;

  [[nodiscard]] lm::Index rows() const { return std::ssize(starts) - 1; }
  [[nodiscard]] lm::Index cols() const { return width; }
  [[nodiscard]] const lm::Index* outerIndexPtr() const { return starts.data(); }
  [[nodiscard]] const lm::Index* innerNonZeroPtr() const { return nullptr; }
  [[nodiscard]] const lm::Index* innerIndexPtr() const { return indices.data(); }
  [[nodiscard]] const T* valuePtr() const { return values; }

  lm::Index width;
  const std::vector<lm::Index>& starts;
  const std::vector<lm::Index>& indices;
  const T* values;
};

void describe(lm::Schema& schema, OptionList options) {
  options.take("columns", [&](const auto& names) {
    schema.columns.clear();
    for (const std::string& name : names) schema.columns.push_back({name});
  });
  options.take_one("label", [&](const std::string& name) { schema.label = name; });
  options.take("target", [&](const auto& names) { schema.targets = names; });
  options.take("classes", [&](const auto& names) { schema.classes = {names}; });
  options.take_one("missing", [&](const std::string& word) {
    const auto words = names_of(lm::Missing{});
    const auto place = std::ranges::find(words, word) - words.begin();
    if (place == std::ssize(words)) throw lm::Error{"give error, drop or mean"};
    schema.missing = static_cast<lm::Missing>(place);
  });
  options.finish();
}

}  // namespace

lm::Dataset dataset_of(const lodemill_data* data) {
  if (required(data, "the data").error) std::rethrow_exception(data->error);
  const lm::Dataset& given = data->rows;
  lm::Dataset rows{data->columns.empty() ? given.x : lm::Features{data->columns}, given.targets,
                   given.schema};
  rows.y = given.y;
  rows.weights = given.weights;
  for (const auto& [feature, categories] : data->categories) {
    auto& columns = rows.schema.columns;
    while (std::ssize(columns) < rows.schema.width)
      columns.push_back({lm::Schema{}.name(std::ssize(columns))});
    if (feature < 0 || feature >= std::ssize(columns))
      throw lm::Error{"there is no feature " + std::to_string(feature) + " to have categories"};
    columns[feature].categories = categories;
  }
  return rows;
}

}  // namespace bindings

lodemill_data* lodemill_data_create() { return new (std::nothrow) lodemill_data; }

void lodemill_data_free(lodemill_data* data) { delete data; }

void lodemill_data_add_features(lodemill_data* data, lodemill_array x) {
  bindings::fill(data, [&](lodemill_data& own) {
    const lm::Features more = bindings::features_of(x);
    if (own.rows.x.sparse() != nullptr) throw lm::Error{"features are either dense or sparse"};
    if (own.rows.x.width() == 0 && own.columns.empty()) return void(own.rows.x = more);
    for (const lm::Features& part : {std::exchange(own.rows.x, {}), more}) {
      for (lm::Index i = 0; i < part.width(); ++i) own.columns.push_back(part.column(i));
    }
  });
}

void lodemill_data_set_sparse(lodemill_data* data, int64_t width, lodemill_array starts,
                              lodemill_array indices, lodemill_array values) {
  bindings::fill(data, [&](lodemill_data& own) {
    const auto firsts = bindings::integers_of(starts, "the starts");
    const auto columns = bindings::integers_of(indices, "the indices");
    const lm::Features numbers = bindings::features_of(bindings::as_column(values, "the values"));
    if (firsts.empty() || firsts.front() < 0 || !std::ranges::is_sorted(firsts) ||
        firsts.back() > std::min(std::ssize(columns), numbers.rows()) || width < 0 ||
        width > lm::max_width)
      throw lm::Error{
          "the starts, the indices, the values and the width of the sparse rows do not fit each "
          "other"};
    own.columns.clear();
    numbers.with_column(0, [&]<class T>(const T* first, lm::Index step) {
      if (step != 1 && numbers.rows() > 1)
        throw lm::Error{"the values of sparse rows must be contiguous"};
      own.rows.x = bindings::CompressedRows<T>{width, firsts, columns, first};
    });
  });
}

void lodemill_data_set_labels(lodemill_data* data, lodemill_array labels) {
  bindings::fill(
      data, [&](lodemill_data& own) { own.rows.y = bindings::integers_of(labels, "the labels"); });
}

void lodemill_data_set_targets(lodemill_data* data, lodemill_array targets) {
  bindings::fill(data,
                 [&](lodemill_data& own) { own.rows.targets = bindings::features_of(targets); });
}

void lodemill_data_set_weights(lodemill_data* data, lodemill_array weights) {
  bindings::fill(data, [&](lodemill_data& own) {
    own.rows.weights = bindings::features_of(bindings::as_column(weights, "the weights")).column(0);
  });
}

void lodemill_data_describe(lodemill_data* data, const char* options) {
  bindings::fill(data, [&](lodemill_data& own) {
    bindings::describe(own.rows.schema, bindings::OptionList{options});
  });
}

void lodemill_data_set_categories(lodemill_data* data, int64_t feature, const char* list) {
  bindings::fill(data, [&](lodemill_data& own) {
    std::istringstream text{bindings::string_at(list, "the list of categories")};
    own.categories[feature] = bindings::read_items(text);
    if (text.peek() != EOF) throw lm::Error{"a category with a blank must be in double quotes"};
  });
}
