#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

#include "lodemill/core/detail/spill.hpp"

namespace lodemill {
namespace detail {

template <class T>
struct BulkAllocator {
  using value_type = T;

  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  BulkAllocator() = default;
  // Also for a move, which must leave the source as it is.
  BulkAllocator(const BulkAllocator&) = default;
  BulkAllocator& operator=(const BulkAllocator&) = default;
  template <class Other>
  BulkAllocator(const BulkAllocator<Other>& other) : spill{other.spill} {}

  T* allocate(std::size_t count) {
    if (void* const spilled = may_spill(count) ? spill->allocate(count * sizeof(T)) : nullptr)
      return static_cast<T*>(spilled);
    void* memory = ::operator new(count * sizeof(T), alignment(count));
#ifdef MADV_HUGEPAGE
    // Faulting in small pages costs as much as a pass of the work that fills them.
    if (is_huge(count) && !spill) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t count) {
    if (!may_spill(count) || !spill->release(memory, count * sizeof(T)))
      ::operator delete(memory, alignment(count));
  }

  template <class Element>
  void construct(Element* place) {
    ::new (static_cast<void*>(place)) Element;
  }

  friend bool operator==(const BulkAllocator&, const BulkAllocator&) = default;

  std::shared_ptr<Spill> spill = SpillScope::current();

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20U;

  [[nodiscard]] bool may_spill(std::size_t count) const {
    return spill && count * sizeof(T) >= Spill::least_bytes;
  }
  static bool is_huge(std::size_t count) { return count * sizeof(T) >= huge_page; }
  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{is_huge(count) ? huge_page : 64};
  }
};

}  // namespace detail

/// A vector for bulk data: growing it leaves the new elements unwritten, and a large one asks for
/// huge pages.
template <class T>
using Buffer = std::vector<T, detail::BulkAllocator<T>>;

namespace detail {

/// Asks the caches for `count` values. Unless it is inlined, GCC drops a call that has no effect.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* values, std::ptrdiff_t count) {
  for (std::ptrdiff_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(values + i);
}

/// Makes room for `size` elements in scratch space, whose content need not survive.
template <class T>
T* room_for(Buffer<T>& scratch, std::size_t size) {
  if (scratch.size() < size) {
    scratch = Buffer<T>{};
    scratch.resize(size);
  }
  return scratch.data();
}

}  // namespace detail
}  // namespace lodemill
