#pragma once

#include <filesystem>

#include "lodemill/policy/row_map.hpp"

namespace lodemill {

/// Gets rows out of a regular file that is not empty. Threads call it at the same time.
///
/// - `read(bytes, visit)` passes `visit` a range of bytes, such as a block of rows.
/// - `rows_at(map, numbers, visit)` passes `visit` the rows with the given sorted numbers.
/// - `indexed` says whether `rows_at` needs the map's offsets.
template <class Policy>
concept Loader =
    std::constructible_from<Policy, const std::filesystem::path&> &&
    requires(const Policy loader, Range bytes, const TextVisitor& visit_text, const RowMap& map,
             std::span<const Index> numbers, const RowVisitor& visit_row) {
      { Policy::indexed } -> std::convertible_to<bool>;
      loader.read(bytes, visit_text);
      loader.rows_at(map, numbers, visit_row);
    };

namespace detail {
class Descriptor;
}

/// A `Loader` that reads the file in order and keeps no index, so finding single rows costs a pass.
class Stream {
 public:
  static constexpr bool indexed = false;

  explicit Stream(std::filesystem::path path) : path_{std::move(path)} {}
  LODEMILL_API void read(Range bytes, const TextVisitor& visit) const;
  LODEMILL_API void rows_at(const RowMap& map, std::span<const Index> numbers,
                            const RowVisitor& visit) const;

 private:
  std::filesystem::path path_;
};

/// A `Loader` that finds a row by its offset, and fetches it with one positioned read.
class Indexed {
 public:
  static constexpr bool indexed = true;

  LODEMILL_API explicit Indexed(const std::filesystem::path& path);
  LODEMILL_API void read(Range bytes, const TextVisitor& visit) const;
  LODEMILL_API void rows_at(const RowMap& map, std::span<const Index> numbers,
                            const RowVisitor& visit) const;

 private:
  std::shared_ptr<const detail::Descriptor> file_;
};

/// A `Loader` that maps the file into memory, and copies nothing. `read` gives the pages back
/// afterwards, so that a pass over the file does not grow the process.
class Mapped {
 public:
  static constexpr bool indexed = true;

  LODEMILL_API explicit Mapped(const std::filesystem::path& path);
  LODEMILL_API void read(Range bytes, const TextVisitor& visit) const;
  LODEMILL_API void rows_at(const RowMap& map, std::span<const Index> numbers,
                            const RowVisitor& visit) const;

  /// The whole file.
  [[nodiscard]] std::string_view text() const { return {start_.get(), start_.get() + size_}; }

 private:
  [[nodiscard]] LODEMILL_API std::string_view text(Range bytes) const;

  std::shared_ptr<char> start_;  // Keeps the mapping.
  Index size_ = 0;
};

/// How rows are read from a file: `Stream`, `Indexed`, `Mapped`, or a class that meets `Loader`.
template <class Policy = Mapped>
struct LoaderPolicy {
  using type = Policy;
};

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/policy/detail/loader_impl.hpp"
#endif
