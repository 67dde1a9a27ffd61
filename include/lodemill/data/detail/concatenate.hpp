#pragma once

#include "lodemill/data/dataset.hpp"

namespace lodemill::detail {

/// The rows of all `pieces`, which are all dense or all sparse, in the type `T`.
template <class T>
Features concatenate_as(std::span<const Features> pieces, Index width) {
  if (pieces.front().sparse() != nullptr) {
    SparseRows all;
    Buffer<T> values;
    for (const Features& piece : pieces) {
      const SparseRows& own = *piece.sparse();
      for (const Index start : std::span{own.starts}.subspan(1))
        all.starts.push_back(std::ssize(values) + start);
      all.columns.insert(all.columns.end(), own.columns.begin(), own.columns.end());
      own.values.for_each({0, own.starts.back()}, [&](Index /*i*/, double value) {
        values.push_back(static_cast<T>(value));
      });
    }
    all.values = std::move(values);
    return {std::move(all), width};
  }
  Index rows = 0;
  for (const Features& piece : pieces) rows += piece.rows();
  Buffer<T> values(rows * width);
  T* first = values.data();
  for (const Features& piece : pieces) {
    piece.for_each({0, piece.rows()}, [&](Index row, Index column, double value) {
      first[column * rows + row] = static_cast<T>(value);
    });
    first += piece.rows();
  }
  return width == 0 ? Features{} : Features{Values{std::move(values)}, 0, rows, width, 1, rows};
}

/// The rows of all `pieces`, which have one schema. A single piece with rows is not copied.
inline Dataset concatenate(std::vector<Dataset> pieces) {
  Dataset all = pieces.front();
  std::erase_if(pieces, [](const Dataset& piece) { return piece.rows() == 0; });
  if (pieces.size() == 1 && !all.schema.sparse) return std::move(pieces.front());
  if (pieces.empty()) pieces.push_back(all);
  const auto join = [&](auto part_of, Index width) {
    std::vector<Features> parts;
    for (const Dataset& piece : pieces) parts.push_back(std::invoke(part_of, piece));
    return std::ranges::all_of(parts, &Features::single) ? concatenate_as<float>(parts, width)
                                                         : concatenate_as<double>(parts, width);
  };
  all.x = join(&Dataset::x, all.schema.width);
  all.targets = join(&Dataset::targets, all.targets.width());
  if (pieces.front().weights.size() > 0)
    all.weights = join([](const Dataset& piece) { return Features{std::vector{piece.weights}}; }, 1)
                      .column(0);
  all.y.clear();
  all.kept.clear();
  for (const Dataset& piece : pieces) {
    if (piece.y.empty() != pieces.front().y.empty()) fail("only some of the files have labels");
    all.y.insert(all.y.end(), piece.y.begin(), piece.y.end());
    all.kept.insert(all.kept.end(), piece.kept.begin(), piece.kept.end());
  }
  return all;
}

}  // namespace lodemill::detail
