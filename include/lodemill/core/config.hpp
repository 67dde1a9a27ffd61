#pragma once

// The common standard headers, and the switch between the header-only and the compiled library.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lodemill/core/version.h"

// Marks an entry point, whose definition is in a `detail/*_impl.hpp`. A public header includes that
// file at its end, unless the program links `lodemill::compiled`, which has the definition.
#ifdef LODEMILL_COMPILED
#define LODEMILL_API
#else
#define LODEMILL_API inline
#include "lodemill/core/detail/ieee.hpp"
#endif

namespace lodemill {

/// The version, such as "0.1.0".
constexpr std::string_view version() { return LODEMILL_VERSION; }

}  // namespace lodemill
