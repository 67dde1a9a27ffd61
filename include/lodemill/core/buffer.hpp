#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "lodemill/core/config.hpp"

namespace lodemill {
namespace detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Asks for huge pages in a new array: faulting in small ones costs as much as a pass that fills
/// them.
inline void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr)
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

/// A vector of `size` zeros, in huge pages if it is large.
template <class T>
std::vector<T> large_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  advise_huge_pages(values.data(), size * sizeof(T));
  values.resize(size);
  return values;
}

/// Backs large `Buffer`s with something other than the heap, such as files. Thread-safe.
class Spill {
 public:
  /// Arrays below this size always stay on the heap.
  static constexpr std::size_t least_bytes = 1024;

  virtual ~Spill() = default;

  [[nodiscard]] virtual const char* folder() const = 0;

  /// Memory aligned to a cache line, or null if this array is to go on the heap after all.
  virtual void* allocate(std::size_t bytes) = 0;

  /// Call it for every array passed to `allocate`. Returns false if the array is on the heap.
  virtual bool release(void* memory, std::size_t bytes) = 0;

  /// Returns pages to the system, if the process is near its limit.
  virtual void trim() = 0;
};

template <class T>
struct BulkAllocator {
  using value_type = T;

  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  BulkAllocator() = default;
  explicit BulkAllocator(std::shared_ptr<Spill> files) : spill{std::move(files)} {}
  // Moves copy too: a moved-from allocator must keep its value.
  BulkAllocator(const BulkAllocator&) = default;
  BulkAllocator& operator=(const BulkAllocator&) = default;
  template <class Other>
  BulkAllocator(const BulkAllocator<Other>& other) : spill{other.spill} {}

  T* allocate(std::size_t count) {
    if (void* const spilled = may_spill(count) ? spill->allocate(count * sizeof(T)) : nullptr)
      return static_cast<T*>(spilled);
    void* memory = ::operator new(count * sizeof(T), alignment(count));
    if (!spill) advise_huge_pages(memory, count * sizeof(T));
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

  /// Keeps the process within its memory limit. Call it after a task that touches many pages.
  void trim() const {
    if (spill) spill->trim();
  }

  /// The folder for scratch files: the spill's, or else TMPDIR.
  [[nodiscard]] std::string folder() const {
    const char* const named = spill ? spill->folder() : std::getenv("TMPDIR");
    return named != nullptr && *named != '\0' ? named : "/tmp";
  }

  std::shared_ptr<Spill> spill;

 private:
  [[nodiscard]] bool may_spill(std::size_t count) const {
    return spill && count * sizeof(T) >= Spill::least_bytes;
  }
  static bool is_huge(std::size_t count) { return count * sizeof(T) >= huge_page; }
  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{is_huge(count) ? huge_page : 64};
  }
};

}  // namespace detail

/// A vector for bulk data: growing it leaves new elements uninitialised. Large ones use huge pages.
template <class T>
using Buffer = std::vector<T, detail::BulkAllocator<T>>;

/// A `Buffer`'s allocator, as in `Buffer<double>(size, ranks.storage())`: by default on the heap,
/// and under a memory limit in scratch files.
using Storage = detail::BulkAllocator<std::byte>;

namespace detail {

/// Prefetches `count` values. Always inlined, or GCC drops the call as having no effect.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* values, std::ptrdiff_t count) {
  for (std::ptrdiff_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(values + i);
}

/// Grows `scratch` to at least `size` elements. Its content may be lost.
template <class T>
T* ensure_size(Buffer<T>& scratch, std::size_t size, const Storage& storage = {}) {
  if (scratch.size() < size) {
    scratch = Buffer<T>(storage);
    scratch.resize(size);
  }
  return scratch.data();
}

}  // namespace detail
}  // namespace lodemill
