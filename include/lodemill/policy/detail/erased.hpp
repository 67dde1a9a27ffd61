#pragma once

#include "lodemill/policy/loader.hpp"
#include "lodemill/policy/parallel.hpp"
#include "lodemill/policy/table.hpp"

namespace lodemill::detail {

// Type-erased policies. The algorithms take these, and so are compiled once for all policies.

using ReadBytes = std::function<void(Range, const TextVisitor&)>;

/// A type-erased, open `Loader`.
struct AnyLoader {
  bool indexed = false;
  ReadBytes read;
  std::function<void(const RowMap&, std::span<const Index>, const RowVisitor&)> rows_at;
};

using OpenLoader = AnyLoader (*)(const std::filesystem::path&);

template <Loader Policy>
AnyLoader open_loader(const std::filesystem::path& path) {
  const auto loader = std::make_shared<const Policy>(path);
  return {Policy::indexed, [loader](const auto&... arguments) { loader->read(arguments...); },
          [loader](const auto&... arguments) { loader->rows_at(arguments...); }};
}

/// A type-erased `TableOf<Value>`.
template <class Value>
struct AnyTable {
  std::function<const Slice<Value>&()> resident;
  std::function<void(std::span<const Record>, std::span<const Cell<Value>>)> assign;
  std::function<void(std::span<const Record>, std::span<Cell<Value>>)> read;
};

template <class Value>
using MakeTable = AnyTable<Value> (*)(const Communicator&, Index size);

template <class Policy, class Value>
AnyTable<Value> make_table(const Communicator& ranks, Index size) {
  const auto table = std::make_shared<typename Policy::template Table<Value>>(ranks, size);
  return {[table]() -> const Slice<Value>& { return table->resident(); },
          [table](auto keys, auto values) { table->assign(keys, values); },
          [table](auto keys, auto values) { table->read(keys, values); }};
}

#ifdef LODEMILL_COMPILED
extern template AnyLoader open_loader<Mapped>(const std::filesystem::path&);
extern template AnyTable<bool> make_table<Replicated>(const Communicator&, Index);
extern template AnyTable<bool> make_table<Distributed>(const Communicator&, Index);
extern template AnyTable<double> make_table<Replicated>(const Communicator&, Index);
extern template AnyTable<double> make_table<Distributed>(const Communicator&, Index);
#endif

using ChooseShape = Shape (*)(int ranks, Shape wanted, const ShapeCost& cost);

/// The policies of one run. Only the kind of table that its method uses is set.
struct Policies {
  ChooseShape choose_shape = nullptr;
  bool table_divided = false;
  MakeTable<bool> make_bool_table = nullptr;
  MakeTable<double> make_double_table = nullptr;
};

}  // namespace lodemill::detail
