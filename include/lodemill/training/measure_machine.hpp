#pragma once

#include "lodemill/training/machine.hpp"

namespace lodemill {

/// Times the ranks of `context` for a moment. All get the same figures, which differ from run to
/// run; store them, to get the same plan every time. Collective.
LODEMILL_API Machine measure_machine(const Context& context);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/training/detail/machine_impl.hpp"
#endif
