#pragma once

#include <sys/stat.h>

#include <atomic>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/threads.hpp"
#include "lodemill/io/shared_files.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill {
namespace detail {

/// A file's size, inode and ctime: equal on two ranks only if they see the very same file. Zeros if
/// there is no regular file.
struct FileIdentity {
  FileIdentity() = default;

  /// Pass `with_device` only within one host: device numbers of a shared file system differ by
  /// host.
  FileIdentity(const std::filesystem::path& path, bool with_device) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || LinkTarget{path}.descriptor)
      return;
    size = status.st_size;
    marks = {static_cast<Index>(with_device ? status.st_dev : 0), static_cast<Index>(status.st_ino),
             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  }

  Index size = 0;
  std::array<Index, 4> marks = {};

  friend bool operator==(const FileIdentity&, const FileIdentity&) = default;
};

/// One of `parts` terms, whose sum is a digest of a file of `size` bytes.
inline std::uint64_t digest_part(const std::filesystem::path& path, Index size, Index parts,
                                 Index part, int threads) {
  constexpr Index piece_bytes = Index{1} << 18;
  const auto file = Descriptor::open(path, O_RDONLY, path.string());
  const Range pieces = share({0, ceil_div(size, piece_bytes)}, parts, part);
  std::atomic<std::uint64_t> sum = 0;
  std::vector<std::vector<char>> buffers(threads);
  parallel_for(threads, pieces.size(), [&](Index i, int thread) {
    const Index offset = (pieces.begin + i) * piece_bytes;
    buffers[thread].resize(std::min(piece_bytes, size - offset));
    file.read_at(offset, buffers[thread]);
    sum += digest(buffers[thread], Random::mix(offset));
  });
  return sum;
}

}  // namespace detail

LODEMILL_API void require_same_file(const Context& context, const std::filesystem::path& path) {
  if (context.size() == 1) return;
  context.collectively([&] {
    const detail::FileIdentity none;
    const detail::FileIdentity own{path, context.host_size() == context.size()};
    const auto gathered = all_gather(context.ranks(), std::span{&own, 1});
    const auto files = gathered.all();
    const auto first = std::ranges::find_if(files, [&](const auto& file) { return file != none; });
    if (std::ranges::all_of(files,
                            [&](const auto& file) { return file == none || file == *first; }))
      return;
    const std::array part{
        own == none ? 0
                    : detail::digest_part(path, own.size, std::ranges::count(files, own),
                                          std::ranges::count(files.first(context.rank()), own),
                                          context.threads())};
    const auto parts = all_gather(context.ranks(), part);
    const auto digest_of = [&](const detail::FileIdentity& file) {
      std::uint64_t sum = 0;
      for (int rank = 0; rank < context.size(); ++rank)
        sum += files[rank] == file ? parts[rank][0] : 0;
      return sum;
    };
    if (own != none && digest_of(own) != digest_of(*first)) {
      detail::fail(path.string(), ": the file differs from rank to rank (", first - files.begin(),
                   " and ", context.rank(), "); all ranks of a context must see the same file");
    }
  });
}

}  // namespace lodemill
