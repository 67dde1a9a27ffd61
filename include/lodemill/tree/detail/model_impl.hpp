#pragma once

#include "lodemill/data/detail/value_checks.hpp"
#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/tree/model.hpp"

namespace lodemill {

namespace detail {

inline void require_trained(const TreeModel& model) {
  if (model.nodes().empty()) fail("the tree has not been trained");
}

template <class Row>
const TreeNode& leaf_of(const TreeModel& model, const Row& row) {
  const TreeNode* node = model.nodes().data();
  while (!node->is_leaf())
    node = &model.nodes()[node->first_child + model.branch_of(*node, row[node->attribute])];
  return *node;
}

template <class Visit>
[[gnu::flatten]] void for_each_leaf(const TreeModel& model, const Features& x, Visit visit) {
  const MaskedTraps masked;
  require_trained(model);
  require_width(x, model.schema());
  for (Index row = 0; row < x.rows(); ++row) visit(row, leaf_of(model, FeatureRow{x, row}));
}

template <>
struct Codec<TreeModel> {
  static Json write(const TreeModel& model) {
    require_trained(model);
    require_room_for_json(8 * model.nodes().size());
    Json list = Json::array();
    for (const TreeNode& node : model.nodes()) list.push_back(write(model, node));
    return {{"schema", encode(model.schema())},
            {"class_weights", model.parts().class_weights},
            {"shrinkage", model.parts().shrinkage},
            {"nodes", std::move(list)}};
  }

  static TreeModel read(const Json& json) {
    TreeParts parts{decode<Schema>(json.at("schema")), json.at("class_weights"),
                    json.value("shrinkage", 0.0)};
    if (!(parts.shrinkage >= 0 && parts.shrinkage < 1e100))
      fail("the shrinkage must be at least 0");
    const auto valid = [](double weight) { return weight > 1e-100 && weight < 1e100; };
    if (std::ssize(parts.class_weights) != parts.schema.classes.size() ||
        !std::ranges::all_of(parts.class_weights, valid))
      fail("each class needs a positive weight");
    for (const auto& node : json.at("nodes")) add_node(node, parts);
    return TreeModel{std::move(parts)};
  }

 private:
  static Json write(const TreeModel& model, const TreeNode& node) {
    Json json;
    if (node.is_leaf()) {
      for (const auto [index, rows] : model.counts(node)) json["counts"].push_back({index, rows});
      return json;
    }
    json = {{"attribute", node.attribute}, {"missing", node.missing_branch}, {"gain", node.gain}};
    if (node.routes.empty())
      json["threshold"] = node.threshold;
    else
      json["branches"] = node.branches;
    for (const auto [category, branch] : model.routes(node))
      json["routes"].push_back({category, branch});
    return json;
  }

  template <class Pair, class First, class Second>
  static std::vector<Pair> read_pairs(const Json& json) {
    std::vector<Pair> pairs;
    for (const auto& pair : json)
      pairs.push_back({read_integer<First>(pair.at(0)), read_integer<Second>(pair.at(1))});
    return pairs;
  }

  static void add_node(const Json& json, TreeParts& parts) {
    if (json.contains("counts"))
      return parts.add_leaf(read_pairs<ClassCount, Index, Index>(json["counts"]));
    const bool numeric = !json.contains("routes");
    parts.add_split({.threshold = numeric ? json.at("threshold").get<double>() : 0,
                     .attribute = read_integer<std::int32_t>(json.at("attribute")),
                     .branches = numeric ? 2 : read_integer<std::int32_t>(json.at("branches")),
                     .missing_branch = read_integer<std::int32_t>(json.at("missing")),
                     .gain = json.at("gain").get<double>()},
                    numeric ? std::vector<Route>{}
                            : read_pairs<Route, std::uint32_t, std::int32_t>(json["routes"]));
  }
};

}  // namespace detail

LODEMILL_API std::vector<Label> TreeModel::predict(const Features& x) const {
  std::vector<Label> labels(x.rows());
  detail::for_each_leaf(*this, x, [&](Index row, const TreeNode& leaf) {
    labels[row] = schema().classes.labels[leaf.prediction];
  });
  return labels;
}

LODEMILL_API Label TreeModel::predict_one(RowView row) const {
  const detail::MaskedTraps masked;
  detail::require_trained(*this);
  detail::require_width(row.size(), schema());
  return schema().classes.labels[detail::leaf_of(*this, row).prediction];
}

LODEMILL_API RowMatrix TreeModel::probabilities(const Features& x) const {
  RowMatrix result{x.rows(), schema().classes.size()};
  // In a large batch, a leaf's probabilities are copied from the last row that reached it.
  std::vector<Index> last_rows(16 * x.rows() > std::ssize(nodes()) ? nodes().size() : 0, -1);
  detail::for_each_leaf(*this, x, [&](Index row, const TreeNode& leaf) {
    const Index known =
        last_rows.empty() ? -1 : std::exchange(last_rows[&leaf - nodes().data()], row);
    if (known < 0) return parts_.add_probabilities(leaf, result.row(row));
    std::ranges::copy(result.row(known), result.row(row).begin());
  });
  return result;
}

LODEMILL_API std::int32_t TreeModel::branch_of(const TreeNode& node, double value) const {
  if (std::isnan(value)) return node.missing_branch;
  if (node.routes.empty()) return std::int32_t{std::min(value, any_value) > node.threshold};
  const auto known = routes(node);
  const auto route =
      std::ranges::lower_bound(known, value, {}, [](Route r) -> double { return r.category; });
  return route != known.end() && route->category == value ? route->branch : node.missing_branch;
}

}  // namespace lodemill
