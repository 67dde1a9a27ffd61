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
    Stopwatch watch;
    const auto rows = input.file == nullptr
                          ? std::make_shared<MemoryRows>(context, input.rows())
                          : input.open_rows(context, *input.file, input.loader, options.index,
                                            !Training::parses_every_row);
    const double read_seconds = input.file != nullptr ? watch.lap() : 0;
    auto trained = Training{context, options, *rows, observer}.run();
    trained.report.read_seconds = read_seconds;
    return trained;
  });
}

}  // namespace lodemill::detail
