#pragma once

#include <boost/mp11/algorithm.hpp>
#include "lodemill/tree/detail/boosting_rows.hpp"

namespace lodemill::detail {

/// How a row's gradient and Hessian share one 64-bit word, so that a histogram adds both at once.
/// The Hessian has the low bits. Each has room for the sum of 2^`row_bits` rows.
struct WordFormat {
  int row_bits;
  int hessian_bits;

  [[nodiscard]] int shift() const { return row_bits + hessian_bits; }
  [[nodiscard]] int gradient_bits() const { return 63 - row_bits - shift(); }
};

/// One thread's histogram of words, which it flushes into a node's wide cells before they overflow.
class PackedHistogram {
 public:
  PackedHistogram(const BoostingRows& rows, WordFormat format)
      : rows_{rows},
        layout_{rows.layout},
        format_{format},
        dense_(rows.width * stride, 0),
        sparse_(layout_.any_sparse() ? layout_.bins() : 0, 0) {}

  /// Whether `count` more rows fit.
  [[nodiscard]] bool has_room(Index count) const {
    return count_ + count <= Index{1} << format_.row_bits;
  }

  /// The most rows of one `add`: their bins stay in the cache while each group of columns passes.
  static constexpr Index chunk = 1024;

  /// Reads some rows into the cache in order, which is faster than several nodes' scattered reads.
  void fetch(Range some, const Index* all_words) const {
    prefetch(all_words + some.begin, some.size());
    prefetch(rows_.dense_row(some.begin), some.size() * rows_.width);
  }

  /// Adds the `listed` rows, which are counted from the row `first`.
  void add(Index first, std::span<const std::uint16_t> listed, const Index* all_words) {
    std::array<Index, chunk> words;
    const std::uint8_t* const bins = rows_.dense_row(first);
    const Index width = rows_.width;
    Index total = 0;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      total += words[i] = all_words[first + listed[i]];
      if (width <= 32) __builtin_prefetch(bins + listed[i] * width, 0, 2);
    }
    total_ += total;
    count_ += std::ssize(listed);
    const Index groups = ceil_div(width, group);
    for (Index i = 0; i < groups; ++i) {
      const Range own = share({0, width}, groups, i);
      boost::mp11::mp_with_index<group + 1>(own.size(), [&](auto size) {
        add_columns<size()>(bins + own.begin, width, i == 0 && width > 32, listed, words.data(),
                            &dense_[own.begin * stride]);
      });
    }
    Index* const cells = sparse_.data();
    for (std::size_t i = 0; !sparse_.empty() && i < listed.size(); ++i) {
      const auto ahead = rows_.rows.entries(first + listed[std::min(i + 4, listed.size() - 1)]);
      prefetch(ahead.data(), std::ssize(ahead));
      const Index word = words[i];
#pragma GCC unroll 4
      for (const std::uint32_t entry : rows_.rows.entries(first + listed[i])) cells[entry] += word;
    }
  }

  /// Adds to `cells`, which has a Hessian and a gradient for each bin and then for all rows. If
  /// they are `fresh`, it overwrites them.
  void flush_into(Index* cells, bool fresh) {
    const auto move = [&, shift = format_.shift()](Index* __restrict words, Index count,
                                                   Index* __restrict to, bool overwrite) {
      const Index mask = (Index{1} << shift) - 1;
      for (Index i = 0; i < count; ++i) {
        to[2 * i] = (overwrite ? 0 : to[2 * i]) + (words[i] & mask);
        to[2 * i + 1] = (overwrite ? 0 : to[2 * i + 1]) + (words[i] >> shift);
        words[i] = 0;
      }
    };
    vectorized([&] {
      move(sparse_.data(), std::ssize(sparse_), cells, fresh);
      for (Index place = 0; place < rows_.width; ++place) {
        const Range bins = layout_.bins_of(layout_.dense[place]);
        move(&dense_[place * stride], bins.size(), cells + 2 * bins.begin, fresh);
      }
      move(&total_, 1, cells + 2 * layout_.bins(), fresh);
    });
    count_ = 0;
  }

 private:
  /// The histograms of a group of columns fit in the L1 cache, each in other sets of it.
  static constexpr Index group = 16;
  static constexpr Index stride = 256 + 8;

  template <Index Columns>
  [[gnu::noinline]] static void add_columns(const std::uint8_t* bins, Index width, bool fetch,
                                            std::span<const std::uint16_t> listed,
                                            const Index* words, Index* cells) {
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (fetch) prefetch(bins + listed[std::min(i + 12, listed.size() - 1)] * width, width + 63);
      const std::uint8_t* const row = bins + listed[i] * width;
      const Index word = words[i];
#pragma GCC unroll 16
      for (Index column = 0; column < Columns; ++column)
        cells[column * stride + row[column]] += word;
    }
  }

  const BoostingRows& rows_;
  const BinLayout& layout_;
  WordFormat format_;
  Buffer<Index> dense_;
  Buffer<Index> sparse_;
  Index total_ = 0;
  Index count_ = 0;
};

}  // namespace lodemill::detail
