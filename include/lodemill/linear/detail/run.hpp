#pragma once

#include "lodemill/core/detail/permutation.hpp"
#include "lodemill/io/detail/file_rows.hpp"
#include "lodemill/training/detail/memory_rows.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// The novelty of a sample of the rows, for a model of this `schema`. Collective.
inline Novelty fit_novelty(RowSource& source, const Schema& schema) {
  const Index total = source.catalog().kept();
  std::vector<Index> numbers(
      std::min(total, sample_rows_for(novelty_rows, schema.sparse ? 100 : schema.width)));
  for (Index i = 0; i < std::ssize(numbers); ++i) numbers[i] = permuted(i, total, sampling_seed);
  numbers = KeptRows{source.catalog()}.at(std::move(numbers));
  std::ranges::sort(numbers);
  source.prepare(numbers);
  SparseRows rows;
  Buffer<double> values(schema.sparse ? 0 : numbers.size() * schema.width, 0);
  Index count = 0;
  source.rows_at(numbers, [&](RowTag /*row*/, std::span<const Pair> pairs) {
    for (const auto [feature, value] : pairs) {
      if (!schema.sparse) values[count * schema.width + feature] = value;
      if (!schema.sparse || feature >= schema.width) continue;
      rows.columns.push_back(feature);
      values.push_back(value);
    }
    rows.starts.push_back(std::ssize(rows.columns));
    ++count;
  });
  rows.values = std::move(values);
  return fit_novelty(schema.sparse ? Features{std::move(rows), schema.width}
                                   : Features{rows.values, 0, count, schema.width, schema.width, 1},
                     schema);
}

/// Runs a linear method's `Training` on a `RowSource` of the input. Collective.
template <class Training, class Options>
auto train_linear(const Context& context, const Options& options, const TrainingInput& input,
                  const Observer& observer) {
  const auto train = [&](RowSource& rows) {
    auto trained = Training{context, options, rows, observer}.run();
    if (options.novelty) trained.model.set_novelty(fit_novelty(rows, trained.model.schema()));
    return trained;
  };
  return run_training(context, options, [&] {
    // The weights of a file are needed before its rows are sampled, so it is read as a whole.
    if (input.file == nullptr || input.file->options.weight.given() || !input.file->is_one_text()) {
      const auto read = [&](File file) {
        if (!options.index.empty())
          fail(
              "arrays, several files and a file with a `weight` are read whole, and take no "
              "`index`");
        if (!file.options.target.empty())
          fail("a linear method predicts classes, and takes no `target`");
        file.options.missing = file.options.missing.value_or(Missing::error);
        return input.read(context, file, input.loader, nullptr);
      };
      return run_on_rows(input, read, [&](Dataset data) {
        MemoryRows rows{context, std::move(data)};
        return train(rows);
      });
    }
    Stopwatch watch;
    const auto rows = input.open_rows(context, *input.file, input.loader, options.index,
                                      !Training::parses_every_row);
    const double read_seconds = watch.lap();
    auto trained = train(*rows);
    trained.report.read_seconds = read_seconds;
    return trained;
  });
}

}  // namespace lodemill::detail
