#pragma once

#include <queue>
#include "lodemill/data/classes.hpp"

namespace lodemill::detail {

/// The maximum sum of the cells of a sparse table with no two in one row or column, by the
/// Hungarian algorithm with Dijkstra's search. Each row also has a column of its own, worth 0.
class BestAssignment {
 public:
  /// Adds a row: its columns' labels and their counts.
  void add(std::span<const std::pair<Label, Index>> cells) {
    Row& row = rows_.emplace_back();
    for (const auto& [label, count] : cells) {
      const auto [place, is_new] = places_.emplace(label, columns_.size());
      if (is_new) columns_.emplace_back();
      row.cells.emplace_back(place->second, count);
    }
    row.cells.emplace_back(columns_.size(), 0);
    columns_.emplace_back();
    augment(std::ssize(rows_) - 1);
  }

  [[nodiscard]] Index total() const {
    Index sum = 0;
    for (const Row& row : rows_) sum += row.count;
    return sum;
  }

 private:
  struct Row {
    std::vector<std::pair<Index, Index>> cells;
    Index column = -1;
    Index count = 0;  // The count of its cell in `column`.
  };

  struct Column {
    Index row = -1;
    Index price = 0;
  };

  /// Finds the chain of reassignments that loses least and ends at a free column.
  void augment(Index start) {
    using Step = std::tuple<Index, bool, Index, Index, Index>;  // Loss, taken, column, row, count.
    std::priority_queue<Step, std::vector<Step>, std::greater<>> queue;
    std::map<Index, Step> reached;
    const auto relax = [&](Index row, Index loss) {
      for (const auto& [column, count] : rows_[row].cells)
        queue.emplace(loss - count + columns_[column].price, columns_[column].row >= 0, column, row,
                      count);
    };
    for (relax(start, 0); std::get<1>(queue.top());) {
      const Step step = queue.top();
      queue.pop();
      if (!reached.emplace(std::get<2>(step), step).second) continue;
      const Column& column = columns_[std::get<2>(step)];
      relax(column.row, std::get<0>(step) + rows_[column.row].count - column.price);
    }
    for (const auto& [column, step] : reached)
      columns_[column].price += std::get<0>(queue.top()) - std::get<0>(step);
    for (Step step = queue.top();;) {
      const auto [loss, taken, column, row, count] = step;
      columns_[column].row = row;
      rows_[row].count = count;
      const Index freed = std::exchange(rows_[row].column, column);
      if (freed < 0) return;
      step = reached.at(freed);
    }
  }

  std::vector<Row> rows_;
  std::vector<Column> columns_;
  std::map<Label, Index> places_;
};

}  // namespace lodemill::detail
