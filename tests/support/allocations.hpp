#pragma once

#include <atomic>
#include <cstdint>

/// The allocations of a kilobyte or more that succeed before one fails. Below zero, none fails.
extern std::atomic<std::int64_t> allocations_left;
