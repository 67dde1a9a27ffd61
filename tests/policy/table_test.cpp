#include <lodemill/core/random.hpp>
#include <lodemill/policy/parallel.hpp>
#include <lodemill/policy/table.hpp>
#include <vector>

#include "support/support.hpp"

namespace {

/// Each rank writes some keys, twice over, and then reads keys of its own choice.
template <class Value, class Table>
void check_table(const lm::Context& context, Table table, Index size) {
  for (const Index round : {0, 1}) {
    const auto value_of = [&](Index key) {
      return (key + round) % 3 == 0 ? Value{} : static_cast<Value>(key + 1);
    };
    std::vector<lm::Record> keys;
    std::vector<lm::Cell<Value>> values;
    for (lm::Record key = 0; key < size; ++key) {
      if (value_of(key) == Value{} || lm::Random{1, key}.below(context.size()) != context.rank())
        continue;
      keys.push_back(key);
      values.push_back(value_of(key));
    }
    table.assign(keys, values);

    lm::Random random{2, context.rank()};
    keys.resize(50 * (context.size() - context.rank()));
    for (auto& key : keys) key = static_cast<lm::Record>(random.below(size));
    values.resize(keys.size());
    table.read(keys, values);
    int wrong = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      wrong += int{values[i] != value_of(keys[i])};
      wrong += int{table.resident().keys().contains(keys[i]) !=
                   (table.owner(keys[i]) == context.rank())};
    }
    CHECK(wrong == 0);
  }
}

}  // namespace

TEST_CASE("both tables give back what any rank wrote", "[mpi]") {
  const auto context = world();
  const auto& ranks = context.ranks();
  for (const Index size : {1, 3, 1000}) {
    check_table<bool>(context, lm::Replicated::Table<bool>{ranks, size}, size);
    check_table<double>(context, lm::Replicated::Table<double>{ranks, size}, size);
    check_table<bool>(context, lm::Distributed::Table<bool>{ranks, size, 16}, size);
    check_table<double>(context, lm::Distributed::Table<double>{ranks, size}, size);
  }
}

TEST_CASE("a layout gives its own shape, or the cheapest") {
  const lm::ShapeCost cost = [](lm::Shape shape) { return std::abs(shape.model - 3.4); };
  CHECK(lm::Data::shape(12, {}, cost) == lm::Shape{12, 1});
  CHECK(lm::Node::shape(12, {}, cost) == lm::Shape{1, 12});
  CHECK(lm::Hybrid::shape(12, {}, cost) == lm::Shape{4, 3});
  CHECK(lm::Hybrid::shape(12, {2, 6}, cost) == lm::Shape{2, 6});
  CHECK_ERROR("needs the hybrid", lm::Data::shape(12, {2, 6}, cost));
}
