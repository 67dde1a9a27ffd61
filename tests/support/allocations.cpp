#include "support/allocations.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

std::atomic<std::int64_t> allocations_left = -1;
std::atomic<std::size_t> least_refused_bytes = 1024;
std::atomic<std::int64_t> allocations_made = 0;
std::atomic<std::int64_t> heap_bytes = 0;
std::atomic<std::int64_t> most_heap_bytes = 0;

namespace {

void* counted(void* memory) {
  ++allocations_made;
  const auto bytes = heap_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
  if (bytes > most_heap_bytes) most_heap_bytes = bytes;
  return memory;
}

void release(void* memory) {
  heap_bytes -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = nullptr;
  const bool refused = bytes >= least_refused_bytes && allocations_left-- == 0;
  if (refused || posix_memalign(&memory, static_cast<std::size_t>(alignment),
                                std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc{};
  return counted(memory);
}

void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return counted(std::malloc(bytes));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}
