#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill {

/// The progress of a training run, as an `Observer` sees it.
struct Progress {
  std::string_view phase = {};
  Index step = 0;                   ///< Levels, subsamples or epochs done in this phase.
  double fraction = 0;              ///< The estimated fraction of the run that is done.
  std::optional<double> loss = {};  ///< The training loss, where the method has one.
};

/// An `Observer`'s answer: whether training goes on.
enum class Verdict { proceed, stop };

/// A callable that sees a run's `Progress`, and returns nothing or a `Verdict`.
///
/// It is called on the calling thread of each rank that has one. If any rank's observer says
/// `stop`, all ranks return the model as it stands; if any throws, all ranks throw.
class Observer {
 public:
  Observer() = default;

  template <class Callable, class Answer = std::invoke_result_t<Callable&, const Progress&>>
    requires(!std::same_as<Callable, Observer> &&
             (std::is_void_v<Answer> || std::convertible_to<Answer, Verdict>))
  Observer(Callable callable) {
    if constexpr (std::is_void_v<Answer>) {
      callable_ = [watch = std::move(callable)](const Progress& progress) mutable {
        watch(progress);
        return Verdict::proceed;
      };
    } else {
      callable_ = std::move(callable);
    }
  }

  Verdict operator()(const Progress& progress) const {
    const detail::HostTraps traps;
    return callable_ ? callable_(progress) : Verdict::proceed;
  }

 private:
  std::function<Verdict(const Progress&)> callable_;
};

}  // namespace lodemill
