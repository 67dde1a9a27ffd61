#pragma once

#ifdef LODEMILL_COMPRESSION
#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#endif

#include <new>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Fills the start of a buffer with the next bytes, and returns how many: 0 at the end.
using ByteStream = std::function<Index(std::span<char>)>;

inline constexpr std::size_t magic_bytes = 10;

/// The kind of compression that a file's first bytes show, or "".
inline std::string_view compression_of(std::string_view magic) {
  if (magic.starts_with("\x1f\x8b")) return "gzip";
  if (magic.starts_with("BZh") && magic.size() >= 10 && magic.substr(4, 6) == "1AY&SY")
    return "bzip2";
  if (magic.starts_with("\xfd\x37zXZ")) return "xz";
  if (magic.starts_with("\x28\xb5\x2f\xfd")) return "zstd";
  if (magic.starts_with("PK\x03\x04")) return "zip";
  return "";
}

#ifdef LODEMILL_COMPRESSION

/// zlib, bzip2 and liblzma have stream structs of one shape; these adapt their calls and codes.
struct Gzip {
  using Stream = z_stream;
  static constexpr int more = Z_OK, ended = Z_STREAM_END, no_memory = Z_MEM_ERROR;
  static int start(Stream* stream) { return inflateInit2(stream, MAX_WBITS + 16); }
  static int step(Stream* stream) { return inflate(stream, Z_NO_FLUSH); }
  static void close(Stream* stream) { inflateEnd(stream); }
};

struct Bzip2 {
  using Stream = bz_stream;
  static constexpr int more = BZ_OK, ended = BZ_STREAM_END, no_memory = BZ_MEM_ERROR;
  static int start(Stream* stream) { return BZ2_bzDecompressInit(stream, 0, 0); }
  static int step(Stream* stream) { return BZ2_bzDecompress(stream); }
  static void close(Stream* stream) { BZ2_bzDecompressEnd(stream); }
};

struct Xz {
  using Stream = lzma_stream;
  static constexpr int more = LZMA_OK, ended = LZMA_STREAM_END, no_memory = LZMA_MEM_ERROR;
  static int start(Stream* stream) { return lzma_stream_decoder(stream, UINT64_MAX, 0); }
  static int step(Stream* stream) { return lzma_code(stream, LZMA_RUN); }
  static void close(Stream* stream) { lzma_end(stream); }
};

/// Decompresses concatenated members (streams), skipping zero padding between and after them.
template <class Codec>
class Decompressor {
 public:
  Decompressor(ByteStream packed, std::string damage_message)
      : packed_{std::move(packed)}, damage_message_{std::move(damage_message)} {}

  Index read(std::span<char> bytes) {
    for (;;) {
      if (unread_.empty()) unread_ = std::span{buffer_}.first(packed_(buffer_));
      const bool at_end = unread_.empty();
      if (!member_) {
        if (at_end) return 0;
        while (!unread_.empty() && unread_.front() == 0) unread_ = unread_.subspan(1);
        if (unread_.empty()) continue;
        member_.reset(new typename Codec::Stream{});
        check(Codec::start(member_.get()));
      }
      if (const Index count = step(bytes); count > 0) return count;
      if (at_end && member_) fail(damage_message_);
    }
  }

 private:
  struct Close {
    void operator()(typename Codec::Stream* stream) const {
      Codec::close(stream);
      delete stream;
    }
  };

  Index step(std::span<char> bytes) {
    auto& stream = *member_;
    stream.next_in = reinterpret_cast<decltype(stream.next_in)>(unread_.data());
    stream.avail_in = static_cast<unsigned>(unread_.size());
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(bytes.data());
    stream.avail_out = static_cast<unsigned>(bytes.size());
    const int code = Codec::step(&stream);
    unread_ = unread_.last(stream.avail_in);
    const auto count = static_cast<Index>(bytes.size() - stream.avail_out);
    code == Codec::ended ? member_.reset() : check(code);
    return count;
  }

  void check(int code) const {
    if (code == Codec::no_memory) throw std::bad_alloc{};
    if (code != Codec::more) fail(damage_message_);
  }

  ByteStream packed_;
  std::string damage_message_;
  std::vector<char> buffer_ = std::vector<char>(1 << 16);
  std::span<char> unread_;
  std::unique_ptr<typename Codec::Stream, Close> member_;
};

#endif

/// The decompressed bytes of `packed`. Throws unless this build supports that `kind`.
inline ByteStream decompressed([[maybe_unused]] const ByteStream& packed, std::string_view kind,
                               const std::string& name) {
#ifdef LODEMILL_COMPRESSION
  const auto with = [&]<class Codec>(Codec /*codec*/) -> ByteStream {
    return std::bind_front(
        &Decompressor<Codec>::read,
        std::make_shared<Decompressor<Codec>>(
            packed, concat(name, ": the ", kind, " data is damaged or cut short")));
  };
  if (kind == "gzip") return with(Gzip{});
  if (kind == "bzip2") return with(Bzip2{});
  if (kind == "xz") return with(Xz{});
#endif
  fail(name, ": the file is compressed (", kind, "); unpack it",
       kind == "zip" ? ", export a spreadsheet as CSV, or save an array as .npy" : "",
       kind == "zip" || kind == "zstd" ? "" : ", or link lodemill::compression");
}

}  // namespace lodemill::detail
