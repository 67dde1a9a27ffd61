#pragma once

#include <cstdlib>

#include "lodemill/core/detail/ieee.hpp"
#include "lodemill/core/detail/thread_runtime.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/core/report.hpp"

namespace lodemill::detail {

/// The widest instruction set that this CPU has, unless LODEMILL_INSTRUCTIONS names a narrower one.
[[gnu::noinline]] inline Instructions find_instructions() {
  auto best = Instructions::baseline;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    best = wide ? Instructions::avx512 : Instructions::avx2;
  }
#endif
  const char* const wanted = std::getenv("LODEMILL_INSTRUCTIONS");
  if (wanted == nullptr || *wanted == '\0') return best;
  const auto names = names_of(best);
  const auto place = std::ranges::find(names, std::string_view{wanted}) - names.begin();
  if (place == std::ssize(names))
    fail("LODEMILL_INSTRUCTIONS is ", quote(wanted), "; set it to baseline, avx2 or avx512");
  return std::min(best, static_cast<Instructions>(place));
}

/// The instruction set of the kernels that this thread calls.
inline Instructions instructions() {
  static const Instructions best = find_instructions();
  return static_cast<Instructions>(std::min(static_cast<int>(best), instruction_cap));
}

/// While it lives, this thread and those that it forks use no wider set than `widest`. Sets round
/// differently, so the ranks of a context train with the one that they all have.
class InstructionScope {
 public:
  explicit InstructionScope(Instructions widest)
      : outer_{std::exchange(instruction_cap, static_cast<int>(widest))} {}
  InstructionScope(const InstructionScope&) = delete;
  InstructionScope& operator=(const InstructionScope&) = delete;
  ~InstructionScope() { instruction_cap = outer_; }

 private:
  int outer_;
};

template <class Function>
Function* pick(Function* baseline, Function* avx2, Function* avx512) {
  const Instructions set = instructions();
  return set == Instructions::avx512 ? avx512 : set == Instructions::avx2 ? avx2 : baseline;
}

}  // namespace lodemill::detail

/// The copy of a function in an `.inc` file that suits this thread: `LODEMILL_KERNEL(dot)(a, b)`.
#ifdef __x86_64__
#define LODEMILL_KERNEL(...)                                           \
  ::lodemill::detail::pick(&::lodemill::detail::baseline::__VA_ARGS__, \
                           &::lodemill::detail::avx2::__VA_ARGS__,     \
                           &::lodemill::detail::avx512::__VA_ARGS__)
#else
#define LODEMILL_KERNEL(...) (&::lodemill::detail::baseline::__VA_ARGS__)
#endif
