// Each case must fail to compile, with a sentence that says why. With none chosen it compiles.

#include <lodemill/svm.hpp>
#include <lodemill/tree.hpp>

namespace lm = lodemill;

#if defined(REPEATED_POLICY)
lm::DecisionTree<lm::TablePolicy<lm::Replicated>, lm::TablePolicy<lm::Distributed>> trainer;
#elif defined(BARE_POLICY)
lm::DecisionTree<lm::Distributed> trainer;
#elif defined(WRONG_CLASS)
lm::DecisionTree<lm::TablePolicy<lm::Mapped>> trainer;
#elif defined(MEANINGLESS_POLICY)
lm::AveragedSvm<lm::ParallelPolicy<lm::Node>> trainer;
#else
lm::DecisionTree<lm::ParallelPolicy<lm::Node>, lm::TablePolicy<lm::Distributed>> trainer;
#endif

struct Particle {
  double x;
};

auto misuse(const lm::Context& context, const std::vector<double>& reals,
            const std::vector<int>& labels) {
#if defined(VECTOR_OF_ROWS)
  return trainer.fit(context, std::vector<std::vector<double>>{reals}, labels);
#elif defined(VECTOR_OF_STRUCTS)
  return trainer.fit(context, std::vector<Particle>{}, labels);
#elif defined(PREDICTING_ROWS)
  return lm::TreeModel{}.predict(std::vector<std::array<float, 3>>{});
#elif defined(REAL_LABELS)
  return lm::AveragedSvm<>{}.fit(context, lm::columns(reals), reals);
#elif defined(NO_LABELS)
  return trainer.fit(context, lm::columns(reals));
#else
  return trainer.fit(context, lm::columns(reals), labels);
#endif
}
