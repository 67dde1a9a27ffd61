// Prints the seconds that one thread takes to get subsamples out of a file by one strategy.
//
//     bench-loading FILE memory|stream|indexed|mapped SUBSAMPLES ROWS
//
// With 0 subsamples, `memory` only reads the file.

#include <iostream>
#include <lodemill/svm.hpp>
#include <string>
#include <vector>

namespace lm = lodemill;

int main(int count, char** arguments) try {
  if (count != 5) throw lm::Error{"usage: bench-loading FILE STRATEGY SUBSAMPLES ROWS"};
  const lm::File file{arguments[1]};
  const std::string strategy = arguments[2];
  const lm::SvmOptions options{
      .subsample_size = std::stol(arguments[4]),
      .subsamples = std::stol(arguments[3]),
      .refine = lm::Refine::off,
      .solver = [](const lm::Subsample& rows) { return std::vector<double>(rows.width()); }};
  const lm::Context context{{.threads = 1}};

  lm::Stopwatch watch;
  if (strategy == "memory") {
    const lm::Dataset rows = lm::read(context, file);
    if (options.subsamples > 0) std::ignore = lm::AveragedSvm<>{options}.fit(context, rows);
  } else if (strategy == "stream") {
    std::ignore = lm::AveragedSvm<lm::LoaderPolicy<lm::Stream>>{options}.fit(context, file);
  } else if (strategy == "indexed") {
    std::ignore = lm::AveragedSvm<lm::LoaderPolicy<lm::Indexed>>{options}.fit(context, file);
  } else {
    std::ignore = lm::AveragedSvm<lm::LoaderPolicy<lm::Mapped>>{options}.fit(context, file);
  }
  std::cout << watch.lap() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
