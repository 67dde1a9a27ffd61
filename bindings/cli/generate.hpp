#pragma once

#include <functional>
#include <lodemill/core/threads.hpp>
#include <lodemill/data/agrawal.hpp>
#include <lodemill/data/blobs.hpp>
#include <lodemill/data/sparse_generator.hpp>
#include <lodemill/io/write.hpp>
#include <memory>
#include <string>
#include <vector>

#include "commands.hpp"
#include "ordered_output.hpp"

namespace cli {

/// The text of some rows of a generated data set.
using MakeText = std::function<std::string(lm::Range)>;

/// Writes `header` and then the rows, which all threads of all ranks make a piece at a time.
inline void generate(const lm::Context& context, const std::string& path, const std::string& header,
                     lm::Index rows, lm::Index values_a_row, const MakeText& make_text) {
  if (rows < 0) throw WrongCall{"--rows must be at least 0"};
  context.collectively([&] {
    OrderedOutput output{context, path};
    output.write(context.rank() == 0 ? header : "");
    const lm::Index workers = lm::all_reduce<lm::Sum>(context.ranks(), context.threads());
    const lm::Index round = workers * lm::ceil_div(lm::Index{1} << 18, values_a_row);
    std::vector<std::string> texts(context.threads());
    for (lm::Index first = 0; first < rows; first += round) {
      const auto own =
          lm::share({first, std::min(first + round, rows)}, context.size(), context.rank());
      lm::parallel_for(context.threads(), context.threads(), [&](lm::Index i, int /*thread*/) {
        texts[i] = make_text(lm::share(own, context.threads(), i));
      });
      std::string text;
      for (const auto& piece : texts) text += piece;
      output.write(text);
    }
    output.commit();
  });
}

template <class Options>
struct Request {
  lm::Index rows = 100'000;
  Options options;
};

inline CLI::App& add_generator(CLI::App& parent, const std::string& name, const std::string& help,
                               Settings& settings, lm::Index& rows, std::uint64_t& seed) {
  auto& app = *parent.add_subcommand(name, help);
  add_path(app, "--output", settings.output, "The file to write")->required();
  add_number(app, "--rows", rows, "How many rows");
  add_number(app, "--seed", seed, "Another seed gives other rows of the same kind");
  add_run_options(app, settings);
  return app;
}

inline Command agrawal_command(CLI::App& parent, Settings& settings) {
  const auto request = std::make_shared<Request<lm::AgrawalOptions>>();
  auto& options = request->options;
  auto& app = add_generator(parent, "agrawal", "Loan applicants in two groups, as CSV", settings,
                            request->rows, options.seed);
  add_number(app, "--function", options.function, "The rule that labels the rows: 1, 2, 3, 6 or 7");
  add_number(app, "--attributes", options.attributes, "Beyond nine they are noise");
  add_number(app, "--perturbation", options.perturbation, "The noise, as a share of each range");
  return {&app, [&settings, request](const lm::Context& context) {
            check(request->options);
            const auto rows = [&](lm::Range range) { return lm::agrawal(range, request->options); };
            generate(context, settings.output, lm::csv_header(rows({})), request->rows,
                     request->options.attributes,
                     [&](lm::Range range) { return lm::csv_rows(rows(range)); });
          }};
}

inline Command blobs_command(CLI::App& parent, Settings& settings) {
  const auto request = std::make_shared<Request<lm::BlobOptions>>();
  auto& options = request->options;
  auto& app = add_generator(parent, "blobs", "Gaussian clusters in uniform noise, as CSV", settings,
                            request->rows, options.seed);
  add_number(app, "--dimensions", options.dimensions, "How many columns");
  add_number(app, "--clusters", options.clusters, "How many clusters");
  add_number(app, "--noise", options.noise,
             "The share of the rows that is noise, with the label -1");
  add_number(app, "--separation", options.separation,
             "The least distance of two centres, in deviations");
  return {&app, [&settings, request](const lm::Context& context) {
            check(request->options);
            const lm::BlobGenerator generator{request->options};
            generate(context, settings.output, lm::csv_header(generator({})), request->rows,
                     request->options.dimensions,
                     [&](lm::Range range) { return lm::csv_rows(generator(range)); });
          }};
}

inline Command sparse_command(CLI::App& parent, Settings& settings) {
  const auto request = std::make_shared<Request<lm::SparseOptions>>();
  auto& options = request->options;
  auto& app = add_generator(parent, "sparse", "Rows on two sides of a noisy plane, as libsvm text",
                            settings, request->rows, options.seed);
  add_number(app, "--features", options.features, "How many features");
  add_number(app, "--density", options.density, "The share of values that are not zero");
  add_number(app, "--noise", options.noise, "Its deviation, as a share of the score's");
  add_number(app, "--positives", options.positives, "About this share of rows has the label 1");
  return {&app, [&settings, request](const lm::Context& context) {
            const auto& [rows, how] = *request;
            check(how);
            const lm::SparseGenerator generator{how};
            generate(context, settings.output, "", rows,
                     1 + std::llround(how.density * static_cast<double>(how.features)),
                     [&](lm::Range range) { return lm::libsvm_rows(generator(range)); });
          }};
}

}  // namespace cli
