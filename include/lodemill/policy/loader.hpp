#pragma once

#include <sys/mman.h>

#include <boost/interprocess/exceptions.hpp>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <concepts>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/error.hpp"
#include "lodemill/data/detail/row_cursor.hpp"
#include "lodemill/policy/row_map.hpp"

namespace lodemill {

/// Gets rows out of a regular file that is not empty. Threads call it at the same time.
///
/// - `read(bytes, visit)` shows a range of bytes, such as a block of rows.
/// - `rows_at(map, numbers, visit)` shows the rows with the given numbers, which do not fall.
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

/// Memory for one read. Small pages, since the allocator then reuses it for the next.
inline auto read_buffer(Index size) {
  return std::make_unique_for_overwrite<char[]>(size);  // NOLINT(modernize-avoid-c-arrays)
}

}  // namespace detail

/// Reads the file in order and keeps no index, so finding single rows costs a pass.
class Stream {
 public:
  static constexpr bool indexed = false;

  explicit Stream(std::filesystem::path path) : path_{std::move(path)} {}

  void read(Range bytes, const TextVisitor& visit) const {
    const auto buffer = detail::read_buffer(bytes.size());
    std::ifstream stream{path_, std::ios::binary};
    if (!stream.seekg(bytes.begin).read(buffer.get(), bytes.size())) {
      detail::fail(path_.string(), ": the file shrank or vanished while it was being read");
    }
    visit({buffer.get(), buffer.get() + bytes.size()});
  }

  void rows_at(const RowMap& map, std::span<const Index> numbers, const RowVisitor& visit) const {
    for (Index next = 0; next < std::ssize(numbers);) {
      const Block& block = map.block_of(numbers[next]);
      read(block.bytes, [&](std::string_view text) {
        detail::RowCursor cursor{text, map.syntax};
        for (Index row = block.rows.begin; row < block.rows.end; ++row) {
          if (!cursor.next()) detail::fail("the file changed while it was being read");
          for (; next < std::ssize(numbers) && numbers[next] == row; ++next)
            visit(next, cursor.row());
        }
      });
    }
  }

 private:
  std::filesystem::path path_;
};

/// Finds a row by its offset, and fetches it with one positioned read.
class Indexed {
 public:
  static constexpr bool indexed = true;

  explicit Indexed(const std::filesystem::path& path)
      : file_{detail::Descriptor::open(path, O_RDONLY, path.string())} {}

  void read(Range bytes, const TextVisitor& visit) const {
    const auto buffer = detail::read_buffer(bytes.size());
    file_.read_at(bytes.begin, {buffer.get(), buffer.get() + bytes.size()});
    visit({buffer.get(), buffer.get() + bytes.size()});
  }

  void rows_at(const RowMap& map, std::span<const Index> numbers, const RowVisitor& visit) const {
    Buffer<char> buffer;
    for (Index i = 0; i < std::ssize(numbers); ++i) {
      const Range bytes = map.bytes_of(numbers[i]);
      const std::span text(detail::room_for(buffer, bytes.size()), bytes.size());
      file_.read_at(bytes.begin, text);
      visit(i, map.first_row({text.data(), text.size()}));
    }
  }

 private:
  detail::Descriptor file_;
};

/// Finds a row by its offset in a mapping of the file, and copies nothing.
class Mapped {
 public:
  static constexpr bool indexed = true;

  explicit Mapped(const std::filesystem::path& path) {
    namespace ipc = boost::interprocess;
    try {
      region_ = {ipc::file_mapping{path.c_str(), ipc::read_only}, ipc::read_only};
    } catch (const ipc::interprocess_exception& error) {
      detail::fail(path.string(), ": cannot map the file: ", error.what());
    }
  }

  /// Gives the pages back afterwards, so that a pass over the file does not grow the process.
  void read(Range bytes, const TextVisitor& visit) const {
    visit(text(bytes));
    constexpr Index huge_page = 2 << 20;  // One touch may have mapped this much.
    const Index first = bytes.begin / huge_page * huge_page;
    const Index end = std::min(ceil_div(bytes.end, huge_page) * huge_page,
                               static_cast<Index>(region_.get_size()));
    madvise(static_cast<char*>(region_.get_address()) + first, end - first, MADV_DONTNEED);
  }

  void rows_at(const RowMap& map, std::span<const Index> numbers, const RowVisitor& visit) const {
    const Index last = std::ssize(numbers) - 1;
    for (Index i = 0; i <= last; ++i) {
      __builtin_prefetch(&map.offsets[numbers[std::min(i + 4, last)]]);
      const auto next = text(map.bytes_of(numbers[std::min(i + 1, last)]));
      detail::prefetch(next.data(), std::min<Index>(std::ssize(next), 1024));
      visit(i, map.first_row(text(map.bytes_of(numbers[i]))));
    }
  }

 private:
  [[nodiscard]] std::string_view text(Range bytes) const {
    if (std::cmp_greater(bytes.end, region_.get_size())) {
      detail::fail("the file shrank while it was being read");
    }
    const char* const start = static_cast<const char*>(region_.get_address());
    return {start + bytes.begin, start + bytes.end};
  }

  boost::interprocess::mapped_region region_;
};

/// How rows leave a file: `Stream`, `Indexed`, `Mapped`, or a class that meets `Loader`.
template <class Policy = Mapped>
struct LoaderPolicy {
  using type = Policy;
};

}  // namespace lodemill
