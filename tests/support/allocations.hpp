#pragma once

#include <atomic>
#include <cstdint>

/// The allocations of `least_refused_bytes` or more that succeed before one fails. Below zero, none
/// fails.
extern std::atomic<std::int64_t> allocations_left;
extern std::atomic<std::size_t> least_refused_bytes;

extern std::atomic<std::int64_t> allocations_made;

/// What `new` has handed out and not got back, and the most that this has been.
extern std::atomic<std::int64_t> heap_bytes;
extern std::atomic<std::int64_t> most_heap_bytes;
