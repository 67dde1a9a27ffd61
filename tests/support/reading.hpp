#pragma once

#include <lodemill/io/detail/parse_blocks.hpp>
#include <lodemill/io/read.hpp>
#include <lodemill/io/write.hpp>
#include <set>
#include <string>

#include "support/support.hpp"

/// Reads texts under every loader and with blocks of many sizes, down to one byte, so that the
/// boundaries between ranks and threads fall everywhere. All members are collective.
class Reading {
 public:
  /// All ranks' rows as clean CSV, or the error.
  [[nodiscard]] std::string operator()(std::string_view text, const lm::ReadOptions& options = {},
                                       const lm::Schema* schema = nullptr) const {
    using lm::detail::open_loader;
    const lm::File file{folder_.write("data", text), options};
    std::set<std::string> results;
    for (const auto open :
         {open_loader<lm::Stream>, open_loader<lm::Indexed>, open_loader<lm::Mapped>}) {
      for (const Index block_bytes : {1, 7, 1 << 20}) {
        if (std::ssize(text) < 5000 * block_bytes)
          results.insert(read(file, open, block_bytes, schema));
      }
    }
    std::string all;
    for (const auto& result : results) all += all.empty() ? result : " BUT ALSO " + result;
    return all;
  }

  [[nodiscard]] lm::Schema schema_of(std::string_view text,
                                     const lm::ReadOptions& options = {}) const {
    return lm::read(context_, {folder_.write("data", text), options}).schema;
  }

 private:
  [[nodiscard]] std::string read(const lm::File& file, lm::detail::OpenLoader open,
                                 Index block_bytes, const lm::Schema* schema) const {
    try {
      return context_.collectively([&] {
        lm::detail::RowFile rows{context_, file, open, schema};
        rows.scan(context_, block_bytes);
        const auto data =
            lm::detail::parse_blocks(context_.ranks(), 2, rows, rows.own_blocks(), schema);
        const auto texts = lm::all_gather(context_.ranks(), lm::csv_rows(data));
        return (data.schema.sparse ? "" : lm::csv_header(data)) +
               std::string{texts.all().begin(), texts.all().end()};
      });
    } catch (const lm::Error& error) {
      std::string message = error.what();
      return message.starts_with(file.path.string())
                 ? message.substr(folder_.path().string().size() + 1)
                 : message;
    }
  }

  lm::Context context_ = world(2);
  Folder folder_;
};

/// Checks that a text has `part` in it.
#define CHECK_HAS(part, ...)                 \
  do {                                       \
    const std::string whole = (__VA_ARGS__); \
    INFO("the text is: " << whole);          \
    CHECK(contains(whole, part));            \
    CHECK(!contains(whole, " BUT ALSO "));   \
  } while (false)

inline std::string repeat(Index times, const std::string& text) {
  std::string result;
  for (Index i = 0; i < times; ++i) result += text;
  return result;
}
