#pragma once

#include <lodemill/core/threads.hpp>
#include <lodemill/data/agrawal.hpp>
#include <lodemill/data/blobs.hpp>
#include <lodemill/data/sparse_generator.hpp>
#include <lodemill/io/write.hpp>

#include "commands.hpp"

namespace cli {

/// Gives a range of rows of a generated data set.
using MakeRows = std::function<lm::Dataset(lm::Range)>;

/// Writes the rows, which all threads of all ranks make a piece at a time.
inline void generate(const lm::Context& context, const std::string& path, lm::Index rows,
                     lm::Index values_per_row, const MakeRows& make_rows) {
  if (rows < 0) throw UsageError{"--rows must be at least 0"};
  context.collectively([&] {
    OrderedOutput output{context, path};
    const lm::Dataset none = make_rows({});
    const auto format = output.is_array()    ? lm::npy_rows
                        : none.schema.sparse ? lm::libsvm_rows
                                             : lm::csv_rows;
    output.write(context.rank() == 0 && format == lm::csv_rows ? lm::csv_header(none) : "");
    const lm::Index workers = lm::all_reduce<lm::Sum>(context.ranks(), context.threads());
    const lm::Index round = workers * lm::ceil_div(lm::Index{1} << 18, values_per_row);
    std::vector<std::string> texts(context.threads());
    for (lm::Index first = 0; first < rows; first += round) {
      const auto own =
          lm::share({first, std::min(first + round, rows)}, context.size(), context.rank());
      lm::parallel_for(context.threads(), context.threads(), [&](lm::Index i, int /*thread*/) {
        texts[i] = format(make_rows(lm::share(own, context.threads(), i)));
      });
      std::string text;
      for (const auto& piece : texts) text += piece;
      output.write(text);
    }
    output.commit(rows);
  });
}

/// Declares a subcommand of `generate`, which calls `write(context, rows, options)`.
template <class Options, class Write>
Command generator_command(CLI::App& parent, const std::string& name, const std::string& help,
                          Settings& settings, Write write) {
  auto& app = *parent.add_subcommand(name, help);
  const auto rows = std::make_shared<lm::Index>(100'000);
  const auto options = std::make_shared<Options>();
  add_path(app, "--output", settings.output, "The file to write")->required();
  add_value(app, "--rows", *rows, "The number of rows");
  add_options(app, *options, "Options");
  add_run_options(app, settings);
  return {&app, [=](const lm::Context& context) {
            check(*options);
            write(context, *rows, *options);
          }};
}

inline Command agrawal_command(CLI::App& parent, Settings& settings) {
  const auto write = [&settings](const lm::Context& context, lm::Index rows, const auto& options) {
    generate(context, settings.output, rows, options.attributes,
             [&](lm::Range range) { return lm::agrawal(range, options); });
  };
  return generator_command<lm::AgrawalOptions>(
      parent, "agrawal", "Loan applicants in two groups, as CSV", settings, write);
}

inline Command blobs_command(CLI::App& parent, Settings& settings) {
  const auto write = [&settings](const lm::Context& context, lm::Index rows, const auto& options) {
    const lm::BlobGenerator generator{options};
    generate(context, settings.output, rows, options.dimensions, std::cref(generator));
  };
  return generator_command<lm::BlobOptions>(
      parent, "blobs", "Gaussian clusters in uniform noise, as CSV", settings, write);
}

inline Command sparse_command(CLI::App& parent, Settings& settings) {
  const auto write = [&settings](const lm::Context& context, lm::Index rows, const auto& options) {
    const lm::SparseGenerator generator{options};
    generate(context, settings.output, rows,
             1 + std::llround(options.density * static_cast<double>(options.features)),
             std::cref(generator));
  };
  return generator_command<lm::SparseOptions>(
      parent, "sparse", "Two classes split by a noisy hyperplane, as libsvm", settings, write);
}

}  // namespace cli
