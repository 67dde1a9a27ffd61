#pragma once

#include "lodemill/io/detail/model_codec.hpp"
#include "lodemill/tree/detail/score_block.hpp"

namespace lodemill::detail {

/// `columns` has each column's feature and its number of `edges`. See `FlatTrees` for `nodes`.
template <>
struct Codec<Ensemble> {
  static Json write(const Ensemble& model) {
    require_trained(model);
    const EnsembleParts& parts = model.parts();
    require_room_for_json(3 * parts.schema.columns.size());
    std::vector<Index> columns;
    std::vector<double> edges;
    for (const BinColumn& column : parts.binning.columns()) {
      columns.insert(columns.end(), {column.feature, std::ssize(column.edges())});
      edges.insert(edges.end(), column.edges().begin(), column.edges().end());
    }
    FlatTrees flat;
    for (const BinnedTree& tree : parts.trees) flat.add(tree);
    Json json = {{"schema", encode(parts.schema)},
                 {"base", array_of(parts.base)},
                 {"columns", array_of(std::move(columns), 2)},
                 {"edges", array_of(std::move(edges))},
                 {"nodes", array_of(std::move(flat.words))},
                 {"values", array_of(std::move(flat.values))}};
    if (parts.loss) json["loss"] = name_of(*parts.loss);
    if (parts.loss == BoostingLoss::quantile) json["quantile"] = parts.quantile;
    return json;
  }

  static Ensemble read(const Json& json) {
    EnsembleParts parts{.schema = decode<Schema>(json.at("schema")),
                        .quantile = json.value("quantile", 0.5),
                        .base = read_reals(json.at("base"))};
    if (json.contains("loss")) parts.loss = named_value<BoostingLoss>(json["loss"]);
    const bool classifies = parts.schema.targets.empty();
    if (parts.base.empty() ||
        parts.outputs() != EnsembleParts::outputs_for(parts.schema, parts.loss) ||
        (classifies && parts.schema.classes.size() < 2) ||
        (parts.loss && classifies != (parts.loss >= BoostingLoss::logistic)) ||
        (parts.loss == BoostingLoss::logistic && parts.outputs() > 1) ||
        !(parts.quantile > 0 && parts.quantile < 1))
      fail("the loss and the outputs do not fit the classes or targets");
    parts.binning = read_binning(json, parts.schema);
    parts.trees =
        FlatTrees{read_integers<Index>(json.at("nodes")), read_reals(json.at("values"))}.trees(
            parts.loss ? 1 : parts.outputs(), parts.binning.size());
    if (parts.loss ? std::ssize(parts.trees) % parts.outputs() != 0 : parts.trees.empty())
      fail("some trees are missing");
    return Ensemble{std::move(parts)};
  }

 private:
  static Binning read_binning(const Json& json, const Schema& schema) {
    const auto pairs = read_integers<Index>(json.at("columns"));
    const auto all_edges = read_reals(json.at("edges"));
    std::span edges{all_edges};
    std::vector<BinColumn> columns;
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      const Index count = pairs[i + 1];
      if (!Range{0, schema.width}.contains(pairs[i]) || count < 0 || count > std::ssize(edges))
        fail("column ", i / 2, " is not possible");
      columns.emplace_back(pairs[i], schema.categorical(pairs[i]),
                           std::vector(edges.begin(), edges.begin() + count));
      edges = edges.subspan(count);
    }
    return Binning{std::move(columns)};
  }
};

}  // namespace lodemill::detail
