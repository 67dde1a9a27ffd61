#pragma once

#include "lodemill/io/detail/file_rows.hpp"
#include "lodemill/training/detail/memory_rows.hpp"
#include "lodemill/training/detail/run.hpp"

namespace lodemill::detail {

/// Runs a linear method's `Training` on a `RowSource` of the input. Collective.
template <class Training, class Options>
auto train_linear(const Context& context, const Options& options, const TrainingInput& input,
                  const Observer& observer) {
  return run_training(context, options, [&] {
    // The weights of a file are needed before its rows are sampled, so it is read as a whole.
    if (input.file == nullptr || input.file->options.weight.given()) {
      const auto read = [&](File file) {
        if (!options.index.empty())
          fail("a file with a `weight` is read whole, and takes no `index`");
        file.options.missing = file.options.missing.value_or(Missing::error);
        return input.read(context, file, input.loader, nullptr);
      };
      return run_on_rows(input, read, [&](Dataset data) {
        MemoryRows rows{context, std::move(data)};
        return Training{context, options, rows, observer}.run();
      });
    }
    Stopwatch watch;
    const auto rows = input.open_rows(context, *input.file, input.loader, options.index,
                                      !Training::parses_every_row);
    const double read_seconds = watch.lap();
    auto trained = Training{context, options, *rows, observer}.run();
    trained.report.read_seconds = read_seconds;
    return trained;
  });
}

}  // namespace lodemill::detail
