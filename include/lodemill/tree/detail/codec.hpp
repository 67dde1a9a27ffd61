#pragma once

#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/tree/model.hpp"

namespace lodemill::detail {

inline void require_trained(const TreeModel& model) {
  if (model.nodes().empty()) fail("the tree has not been trained");
}

/// JSON has an object for each node. Tensors have a row for each, and a table of pairs that has the
/// leaves' counts and the splits' routes in turn. See `TreeParts::add_leaf` for `numbers`.
template <>
struct Codec<TreeModel> {
  static Json write(const TreeModel& model, ModelFormat format) {
    require_trained(model);
    require_room_for_json(3 * model.schema().columns.size());
    Json json = {{"schema", encode(model.schema())},
                 {"class_weights", array_of(model.parts().class_weights)},
                 {"shrinkage", model.parts().shrinkage}};
    if (format == ModelFormat::safetensors) {
      add_tensors(model, json);
    } else {
      std::string list = "[";
      for (const TreeNode& node : model.nodes()) append_node(model, node, list);
      list.back() = ']';
      json["nodes"] = array_of_text(list);
    }
    return json;
  }

  static TreeModel read(const Json& json) {
    TreeParts parts{decode<Schema>(json.at("schema")), read_reals(json.at("class_weights")),
                    json.value("shrinkage", 0.0)};
    if (!(parts.shrinkage >= 0 && parts.shrinkage < 1e100))
      fail("the shrinkage must be at least 0");
    if (std::ssize(parts.class_weights) !=
            (parts.schema.targets.empty() ? parts.schema.classes.size() : 1) ||
        !std::ranges::all_of(parts.class_weights, is_valid_weight))
      fail("each class needs a positive weight");
    if (json.contains("pairs"))
      read_tensors(json, parts);
    else
      for_each_object(json.at("nodes"), [&](const Json& node) { add_node(node, parts); });
    return TreeModel{std::move(parts)};
  }

 private:
  static void append_node(const TreeModel& model, const TreeNode& node, std::string& text) {
    const auto append_pairs = [&](const auto& pairs) {
      for (const auto [first, second] : pairs)
        text += concat(text.back() == ':' ? "[[" : ",[", first, ',', second, ']');
      text += "]},";
    };
    if (node.is_leaf()) {
      text += '{';
      const auto numbers = model.parts().numbers_of(node);
      for (const double& number : numbers)
        append_real(text += &number == numbers.data() ? R"("numbers":[)" : ",", number);
      text += numbers.empty() ? R"("counts":)" : R"(],"counts":)";
      return append_pairs(model.counts(node));
    }
    text += concat(R"({"attribute":)", node.attribute, R"(,"missing":)", node.missing_branch,
                   R"(,"gain":)");
    append_real(text, node.gain);
    if (node.routes.empty()) {
      append_real(text += R"(,"threshold":)", node.threshold);
      text += "},";
    } else {
      text += concat(R"(,"branches":)", node.branches, R"(,"routes":)");
      append_pairs(model.routes(node));
    }
  }

  static void add_tensors(const TreeModel& model, Json& json) {
    std::vector<Index> nodes;
    std::vector<double> cuts;
    std::vector<Index> pairs;
    std::vector<double> numbers;
    for (const TreeNode& node : model.nodes()) {
      nodes.insert(nodes.end(), {node.branches, node.attribute, node.missing_branch,
                                 (node.is_leaf() ? node.counts : node.routes).size()});
      cuts.insert(cuts.end(), {node.threshold, node.gain});
      for (const auto [category, branch] : model.routes(node))
        pairs.insert(pairs.end(), {category, branch});
      if (!node.is_leaf()) continue;
      std::ranges::copy(model.parts().numbers_of(node), std::back_inserter(numbers));
      for (const auto [index, rows] : model.counts(node)) pairs.insert(pairs.end(), {index, rows});
    }
    json["nodes"] = array_of(std::move(nodes), 4);
    json["cuts"] = array_of(std::move(cuts), 2);
    json["pairs"] = array_of(std::move(pairs), 2);
    if (!numbers.empty()) json["numbers"] = array_of(std::move(numbers));
  }

  static void read_tensors(const Json& json, TreeParts& parts) {
    const auto nodes = read_integers<std::int32_t>(json.at("nodes"));
    const auto cuts = read_reals(json.at("cuts"));
    const auto all_pairs = read_integers<std::uint32_t>(json.at("pairs"));
    if (nodes.size() != 2 * cuts.size()) fail("each node needs a threshold and a gain");
    std::span pairs{all_pairs};
    const auto all_numbers = numbers_in(json);
    std::span numbers{all_numbers};
    std::vector<ClassCount> counts;
    std::vector<Route> routes;
    for (std::size_t i = 0; 4 * i + 4 <= nodes.size(); ++i) {
      const std::int32_t* const node = &nodes[4 * i];
      if (node[3] < 0 || node[3] > std::ssize(pairs) / 2) fail("node ", i, " lacks its pairs");
      counts.clear();
      routes.clear();
      for (Index nth = 0; nth < node[3]; ++nth, pairs = pairs.subspan(2)) {
        counts.push_back({pairs[0], pairs[1]});
        routes.push_back({pairs[0], static_cast<std::int32_t>(pairs[1])});
      }
      const std::size_t own = node[0] != 0
                                  ? 0
                                  : std::min(numbers.size(), parts.schema.targets.empty()
                                                                 ? counts.size()
                                                                 : parts.schema.targets.size());
      if (node[0] == 0)
        parts.add_leaf(counts, std::exchange(numbers, numbers.subspan(own)).first(own));
      else
        parts.add_split({.threshold = cuts[2 * i],
                         .attribute = node[1],
                         .branches = node[0],
                         .missing_branch = node[2],
                         .gain = cuts[2 * i + 1]},
                        routes);
    }
  }

  static std::vector<double> numbers_in(const Json& json) {
    return json.contains("numbers") ? read_reals(json["numbers"]) : std::vector<double>{};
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
      return parts.add_leaf(read_pairs<ClassCount, Index, Index>(json["counts"]), numbers_in(json));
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

}  // namespace lodemill::detail
