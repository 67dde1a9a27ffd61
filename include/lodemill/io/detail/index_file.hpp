#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "lodemill/core/detail/descriptor.hpp"
#include "lodemill/core/detail/digest.hpp"
#include "lodemill/core/output_file.hpp"
#include "lodemill/core/random.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/detail/cataloguing.hpp"

namespace lodemill::detail {

/// Caches a data file's catalog, blocks and row offsets on disk for the next run. A cache that is
/// stale, damaged or from another version is rebuilt.
///
/// The layout is `magic`, a `Header`, the description as JSON, and the blocks, the offsets and the
/// classes as they lie in memory. The first rank alone reads and writes it, one rank's rows at a
/// time.
class IndexFile {
 public:
  IndexFile(const Context& context, std::filesystem::path path, RowFile& data)
      : context_{context}, path_{std::move(path)}, data_{data} {}

  /// The cached catalog if it matches the data file, and else a new one, which is then cached.
  /// Throws rather than overwrite a file that is not an index. Collective.
  Catalog open() {
    const bool first = context_.rank() == 0;
    const Json stamp = first ? stamp_of(data_.file()) : Json{};
    auto cached = any_of(context_.ranks(), first && read_head(stamp)) ? read_rows() : std::nullopt;
    const bool fresh = cached.has_value();
    Catalog catalog = fresh ? std::move(*cached) : catalogue(context_, data_, true, true);
    if (!fresh) write(stamp, catalog);
    catalog.notes.push_back(
        concat(fresh ? "the index was read from " : "the index was built, and kept in ",
               printable(path_.string())));
    return catalog;
  }

 private:
  static constexpr std::string_view magic = "lodemill index\n\3";

  struct Header {
    Index description;
    Index blocks;
    Index rows;
    std::uint64_t head_checksum;  // Of the description and the blocks.
    std::uint64_t rows_checksum;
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

  /// A checksum of all rows' offsets and classes, however the ranks divide them. Collective.
  [[nodiscard]] std::uint64_t checksum_of(Index first_row, std::span<const Index> offsets,
                                          std::span<const std::uint16_t> classes) const {
    std::uint64_t sum = 0;
    for (Index i = 0; i < std::ssize(offsets); ++i)
      sum +=
          Random::mix(Random::mix(first_row + i + (std::uint64_t{classes[i]} << 48U)) + offsets[i]);
    return all_reduce<Sum>(context_.ranks(), sum);
  }

  /// Reads all but the rows, and returns whether it is sound and of this version of the file.
  bool read_head(const Json& stamp) {
    if (!std::filesystem::exists(path_)) return false;
    const Index size = std::filesystem::is_regular_file(path_)
                           ? static_cast<Index>(std::filesystem::file_size(path_))
                           : -1;
    if (size == 0) return false;
    const Descriptor& file =
        file_.emplace(Descriptor::open(path_, O_RDONLY | O_NONBLOCK, path_.string()));
    std::string start(std::clamp<Index>(size, 0, magic.size()), '\0');
    file.read_at(0, start);
    if (!start.starts_with(magic.substr(0, magic.size() - 1))) {
      fail(path_.string(),
           ": this is not an index, and is left as it is; name another `index` file");
    }
    Header& header = header_;
    const Index place = std::ssize(magic) + Index{sizeof header};
    if (start != magic || size < place) return false;
    file.read_at(std::ssize(magic), chars_of(std::span{&header, 1}));
    const Range sound{1, size};
    if (!sound.contains(header.description) || !sound.contains(header.blocks) ||
        !sound.contains(header.rows) ||
        place + header.description + header.blocks * Index{sizeof(Block)} + 10 * header.rows !=
            size) {
      return false;
    }
    description_.resize(header.description);
    blocks_.resize(header.blocks);
    file.read_at(place, description_);
    file.read_at(place + header.description, chars_of(std::span{blocks_}));
    return digest(description_, digest(blocks_)) == header.head_checksum &&
           Json::parse(description_).at("stamp") == stamp;
  }

  /// The catalog, unless its rows are damaged. Collective.
  std::optional<Catalog> read_rows() {
    const auto& ranks = context_.ranks();
    const Index start = std::ssize(magic) + Index{sizeof header_} + header_.description +
                        header_.blocks * Index{sizeof(Block)};
    broadcast(ranks, description_);
    broadcast(ranks, blocks_);
    data_.adopt(context_, std::move(blocks_));
    const Homes homes = data_.homes(ranks);
    auto offsets = read_array<Index>(homes, start);
    auto classes = read_array<std::uint16_t>(homes, start + 8 * homes.total());
    const std::uint64_t checksum = checksum_of(homes.own().begin, offsets, classes);
    if (any_of(ranks, ranks.rank() == 0 && checksum != header_.rows_checksum)) return {};
    data_.adopt(std::move(offsets));
    const Json description = Json::parse(description_);
    Catalog catalog{decode<Schema>(description.at("schema")), description.at("notes"),
                    description.at("warnings"), description.at("label_objection")};
    catalog.set_rows(homes, std::move(classes));
    return catalog;
  }

  /// This rank's part of the array at `start` in the file. Collective.
  template <class T>
  Buffer<T> read_array(const Homes& homes, Index start) const {
    Buffer<T> own;
    for (int rank = 0; rank < context_.size(); ++rank) {
      const Range rows = homes.of(rank);
      Buffer<T> part(file_ ? rows.size() : 0);
      if (file_) file_->read_at(start + rows.begin * Index{sizeof(T)}, chars_of(std::span{part}));
      part = homes.send_home(std::move(part), rows.begin);
      if (rank == context_.rank()) own = std::move(part);
    }
    return own;
  }

  /// Collective.
  void write(const Json& stamp, const Catalog& catalog) const {
    const Json fields{{"stamp", stamp},
                      {"schema", encode(catalog.schema)},
                      {"notes", catalog.notes},
                      {"warnings", catalog.warnings},
                      {"label_objection", catalog.label_error}};
    const std::string description = fields.dump();
    const RowMap& map = data_.map();
    const Header header{
        std::ssize(description), std::ssize(map.blocks), map.rows(),
        digest(description, digest(map.blocks)),
        checksum_of(catalog.rows.own().begin, data_.own_offsets(), catalog.classes)};
    std::optional<OutputFile> file;
    if (context_.rank() == 0) file.emplace(path_);
    const auto put = [&](const auto& values) {
      if (const auto bytes = chars_of(std::span{values}); file)
        file->write({bytes.data(), bytes.size()});
    };
    const auto put_in_turn = [&](auto own) {
      put(own);
      for (int rank = 1; rank < context_.size(); ++rank)
        put(gather(context_.ranks(), own.first(rank == context_.rank() ? own.size() : 0)).take());
    };
    put(magic);
    put(std::span{&header, 1});
    put(description);
    put(map.blocks);
    put_in_turn(data_.own_offsets());
    put_in_turn(std::span{catalog.classes});
    if (file) file->commit();
  }

  const Context& context_;
  std::filesystem::path path_;
  RowFile& data_;
  std::optional<Descriptor> file_;  // On the first rank, as is the header.
  Header header_{};
  std::string description_;
  std::vector<Block> blocks_;
};

}  // namespace lodemill::detail
