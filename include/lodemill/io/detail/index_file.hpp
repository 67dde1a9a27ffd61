#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/output_file.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/detail/cataloguing.hpp"

namespace lodemill::detail {

/// Caches a data file's catalog, blocks and row offsets on disk for the next run. A cache that is
/// stale, damaged or from another version is rebuilt.
///
/// The layout is `magic`, a `Header`, the description as JSON, and the three arrays as they lie in
/// memory. The first rank alone reads and writes it.
class IndexFile {
 public:
  IndexFile(const Context& context, std::filesystem::path path, RowFile& data)
      : context_{context}, path_{std::move(path)}, data_{data} {}

  /// The cached catalog if it matches the data file, and else a new one, which is then cached.
  /// Throws rather than overwrite a file that is not an index. Collective.
  Catalog open() {
    const bool first = context_.rank() == 0;
    const Json stamp = first ? stamp_of(data_.file()) : Json{};
    Content content;
    const bool fresh = any_of(context_.ranks(), first && read(stamp, content));
    Catalog catalog = fresh ? adopt(std::move(content)) : catalogue(context_, data_, true, true);
    if (first && !fresh) write(stamp, catalog);
    catalog.notes.push_back(
        concat(fresh ? "the index was read from " : "the index was built, and kept in ",
               printable(path_.string())));
    return catalog;
  }

 private:
  static constexpr std::string_view magic = "lodemill index\n\2";

  struct Header {
    Index description;
    Index blocks;
    Index rows;
    std::uint64_t checksum;
  };

  struct Content {
    std::string description;
    std::vector<Block> blocks;
    Buffer<Index> offsets;
    Buffer<std::uint16_t> classes;
  };

  /// Identifies the file's version. Any write changes its ctime, which no program can set back.
  static Json stamp_of(const File& file) {
    struct stat status {};
    if (stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      fail(file.path.string(), ": only a regular file can have an `index`");
    }
    return {status.st_size,
            status.st_ino,
            status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec,
            status.st_ctim.tv_sec,
            status.st_ctim.tv_nsec,
            packed(settings_of(file.options))};
  }

  template <class... Arrays>
  static auto bytes_of(Arrays&... arrays) {
    return std::array{chars_of(std::span{arrays})...};
  }

  static std::uint64_t checksum(const auto& arrays) {
    std::uint64_t sum = 0;
    for (const auto bytes : arrays) {
      for (std::size_t place = 0; place < bytes.size(); place += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + place, std::min<std::size_t>(8, bytes.size() - place));
        sum += Random::mix(word + place);
      }
    }
    return sum;
  }

  bool read(const Json& stamp, Content& content) const {
    if (!std::filesystem::exists(path_)) return false;
    const Index size = std::filesystem::is_regular_file(path_)
                           ? static_cast<Index>(std::filesystem::file_size(path_))
                           : -1;
    if (size == 0) return false;
    const auto file = Descriptor::open(path_, O_RDONLY | O_NONBLOCK, path_.string());
    std::string start(std::clamp<Index>(size, 0, magic.size()), '\0');
    file.read_at(0, start);
    if (!start.starts_with(magic.substr(0, magic.size() - 1))) {
      fail(path_.string(),
           ": this is not an index, and is left as it is; name another `index` file");
    }
    Header header{};
    Index place = std::ssize(magic) + Index{sizeof header};
    if (start != magic || size < place) return false;
    file.read_at(std::ssize(magic), chars_of(std::span{&header, 1}));
    const Range sound{1, size};
    if (!sound.contains(header.description) || !sound.contains(header.blocks) ||
        !sound.contains(header.rows) ||
        place + header.description + header.blocks * Index{sizeof(Block)} + 10 * header.rows + 8 !=
            size) {
      return false;
    }
    content = {std::string(header.description, '\0'), std::vector<Block>(header.blocks),
               Buffer<Index>(header.rows + 1), Buffer<std::uint16_t>(header.rows)};
    const auto arrays =
        bytes_of(content.description, content.blocks, content.offsets, content.classes);
    for (const auto bytes : arrays)
      file.read_at(std::exchange(place, place + std::ssize(bytes)), bytes);
    return checksum(arrays) == header.checksum &&
           Json::parse(content.description).at("stamp") == stamp;
  }

  Catalog adopt(Content content) {
    const auto& ranks = context_.ranks();
    broadcast(ranks, content.description);
    broadcast(ranks, content.blocks);
    broadcast(ranks, content.offsets);
    broadcast(ranks, content.classes);
    data_.adopt(context_, std::move(content.blocks));
    data_.adopt(std::move(content.offsets));
    const Json description = Json::parse(content.description);
    return {decode<Schema>(description.at("schema")), description.at("notes"),
            std::move(content.classes), description.at("warnings"),
            description.at("label_objection")};
  }

  void write(const Json& stamp, const Catalog& catalog) const {
    const Json fields{{"stamp", stamp},
                      {"schema", encode(catalog.schema)},
                      {"notes", catalog.notes},
                      {"warnings", catalog.warnings},
                      {"label_objection", catalog.label_error}};
    const std::string description = fields.dump();
    const RowMap& map = data_.map();
    const auto arrays = bytes_of(description, map.blocks, map.offsets, catalog.classes);
    const Header header{std::ssize(description), std::ssize(map.blocks), map.rows(),
                        checksum(arrays)};
    OutputFile file{path_};
    file.write(magic);
    file.write({chars_of(std::span{&header, 1}).data(), sizeof header});
    for (const auto bytes : arrays) file.write({bytes.data(), bytes.size()});
    file.commit();
  }

  const Context& context_;
  std::filesystem::path path_;
  RowFile& data_;
};

}  // namespace lodemill::detail
