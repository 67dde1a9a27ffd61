#include "support/allocations.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

std::atomic<std::int64_t> allocations_left = -1;

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  void* memory = nullptr;
  const bool refused = bytes >= 1024 && allocations_left-- == 0;
  if (refused || posix_memalign(&memory, static_cast<std::size_t>(alignment),
                                std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc{};
  return memory;
}

void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
