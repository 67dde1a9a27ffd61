// Each case must fail to compile, with a sentence that says why. With none chosen it compiles.

#ifdef MEANINGLESS_POLICY
#include <lodemill/svm.hpp>
#else
#include <lodemill/tree.hpp>
#endif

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
