// NETtalk learns to read English aloud, and then pronounces the given words. The corpus is
// "Connectionist Bench (Nettalk Corpus)" of the UCI repository. If the tables of `Articulation` lie
// beside it, the paper's network of 26 outputs is trained too.
//
//     mpirun -n 2 build/bin/example-nettalk nettalk.data lodestone mill

#include "nettalk.hpp"

#include <iostream>
#include <lodemill/bp.hpp>

namespace lm = lodemill;

int main(int count, char** arguments) try {
  const lm::Environment mpi;
  const lm::Context context{MPI_COMM_WORLD};
  if (count < 2) throw lm::Error{"Usage: example-nettalk CORPUS [WORD...]"};
  if (context.rank() != 0) std::cout.setstate(std::ios::failbit);

  const auto corpus = context.collectively([&] { return nettalk::read_corpus(arguments[1]); });
  const lm::Range own = lm::share({0, std::ssize(corpus)}, context.size(), context.rank());
  std::vector<nettalk::Word> seen;
  std::vector<nettalk::Word> unseen;
  for (lm::Index i = 0; i < std::ssize(corpus); ++i) {
    if (i % 10 == 0 || own.contains(i)) (i % 10 == 0 ? unseen : seen).push_back(corpus[i]);
  }
  const std::string truth = nettalk::phonemes_of(unseen);
  const auto tell = [&](const char* name, const lm::BpReport& report, auto phoneme_at) {
    double right = 0;
    for (lm::Index i = 0; i < std::ssize(truth); ++i) right += phoneme_at(i) == truth[i] ? 100 : 0;
    std::cout << name << ": " << right / static_cast<double>(truth.size())
              << "% of the phonemes of unseen words, " << std::lround(report.mcups) << " MCUPS\n";
  };

  lm::BpOptions options{
      .hidden = {80}, .activation = lm::Activation::sigmoid, .batch = 256, .rate = 0.02};
  const auto softmax = lm::BackPropagation<>{options}.train(context, nettalk::windows_of(seen),
                                                            nettalk::phonemes_of(seen));
  const auto labels = softmax.model.predict(nettalk::windows_of(unseen));
  tell("softmax", softmax.report, [&](lm::Index i) { return labels[i]; });

  if (const auto folder = std::filesystem::path{arguments[1]}.parent_path();
      exists(folder / nettalk::Articulation::phoneme_table)) {
    const nettalk::Articulation articulation{folder};
    options.output_activation = lm::Activation::sigmoid;
    const auto paper = lm::BackPropagation<>{options}.train(context, nettalk::windows_of(seen),
                                                            articulation.targets_of(seen));
    const auto outputs = paper.model.outputs(nettalk::windows_of(unseen));
    tell("203-80-26", paper.report,
         [&](lm::Index i) { return articulation.nearest(outputs.row(i)); });
  }

  for (const char* letters : std::span{arguments + 2, arguments + count}) {
    const auto phonemes =
        softmax.model.predict(nettalk::windows_of(std::array{nettalk::Word{letters, {}, {}}}));
    std::cout << letters << " /" << std::string(phonemes.begin(), phonemes.end()) << "/\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
