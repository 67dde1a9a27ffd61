#pragma once

#include <exception>
#include <utility>

namespace lodemill::detail {

/// Holds back an exception, so that a failed rank still makes the transfers that the others are
/// waiting in. Those then need no peer check. Their buffers must be allocated beforehand.
class DeferredFailure {
 public:
  /// Runs `body`, unless an earlier one has thrown. Returns whether it ran to its end.
  template <class Body>
  bool attempt(Body body) noexcept {
    try {
      if (!failure_) body();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  void rethrow() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::exception_ptr failure_;
};

}  // namespace lodemill::detail
