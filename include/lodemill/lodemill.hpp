#pragma once

/// All of the library. One algorithm's header, such as `lodemill/tree.hpp`, compiles faster.

#include "lodemill/data/agrawal.hpp"
#include "lodemill/data/write.hpp"
#include "lodemill/plot/tree.hpp"
#include "lodemill/tree.hpp"
