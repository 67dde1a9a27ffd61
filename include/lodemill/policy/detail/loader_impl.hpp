#pragma once

#include <boost/interprocess/exceptions.hpp>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <fstream>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/policy/loader.hpp"

namespace lodemill {

namespace detail {

/// Memory for one read. It is not a `Buffer`: without huge pages, the allocator reuses it for the
/// next read.
inline auto read_buffer(Index size) {
  return std::make_unique_for_overwrite<char[]>(size);  // NOLINT(modernize-avoid-c-arrays)
}

}  // namespace detail

LODEMILL_API void Stream::read(Range bytes, const TextVisitor& visit) const {
  const auto buffer = detail::read_buffer(bytes.size());
  std::ifstream stream{path_, std::ios::binary};
  if (!stream.seekg(bytes.begin).read(buffer.get(), bytes.size())) {
    detail::fail(path_.string(), ": the file shrank or vanished while it was being read");
  }
  visit({buffer.get(), buffer.get() + bytes.size()});
}

LODEMILL_API void Stream::rows_at(const RowMap& map, std::span<const Index> numbers,
                                  const RowVisitor& visit) const {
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

LODEMILL_API Indexed::Indexed(const std::filesystem::path& path)
    : file_{std::make_shared<detail::Descriptor>(
          detail::Descriptor::open(path, O_RDONLY, path.string()))} {}

LODEMILL_API void Indexed::read(Range bytes, const TextVisitor& visit) const {
  const auto buffer = detail::read_buffer(bytes.size());
  file_->read_at(bytes.begin, {buffer.get(), buffer.get() + bytes.size()});
  visit({buffer.get(), buffer.get() + bytes.size()});
}

LODEMILL_API void Indexed::rows_at(const RowMap& map, std::span<const Index> numbers,
                                   const RowVisitor& visit) const {
  Buffer<char> buffer;
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    const Range bytes = map.bytes_of(numbers[i]);
    const std::span text(detail::ensure_size(buffer, bytes.size()), bytes.size());
    file_->read_at(bytes.begin, text);
    visit(i, map.first_row({text.data(), text.size()}));
  }
}

LODEMILL_API Mapped::Mapped(const std::filesystem::path& path) {
  namespace ipc = boost::interprocess;
  try {
    const auto region = std::make_shared<ipc::mapped_region>(
        ipc::file_mapping{path.c_str(), ipc::read_only}, ipc::read_only);
    start_ = {region, static_cast<char*>(region->get_address())};
    size_ = static_cast<Index>(region->get_size());
  } catch (const ipc::interprocess_exception& error) {
    detail::fail(path.string(), ": cannot map the file: ", error.what());
  }
}

LODEMILL_API void Mapped::read(Range bytes, const TextVisitor& visit) const {
  visit(text(bytes));
  constexpr Index huge_page = 2 << 20;  // One touch may have mapped this much.
  const Index first = bytes.begin / huge_page * huge_page;
  const Index end = std::min(ceil_div(bytes.end, huge_page) * huge_page, size_);
  madvise(start_.get() + first, end - first, MADV_DONTNEED);
}

LODEMILL_API void Mapped::rows_at(const RowMap& map, std::span<const Index> numbers,
                                  const RowVisitor& visit) const {
  const Index last = std::ssize(numbers) - 1;
  for (Index i = 0; i <= last; ++i) {
    __builtin_prefetch(&map.offsets[numbers[std::min(i + 4, last)] - map.first_indexed]);
    const auto next = text(map.bytes_of(numbers[std::min(i + 1, last)]));
    detail::prefetch(next.data(), std::min<Index>(std::ssize(next), 1024));
    visit(i, map.first_row(text(map.bytes_of(numbers[i]))));
  }
}

LODEMILL_API std::string_view Mapped::text(Range bytes) const {
  if (bytes.end > size_) detail::fail("the file shrank while it was being read");
  return {start_.get() + bytes.begin, start_.get() + bytes.end};
}

}  // namespace lodemill
