#pragma once

#include "lodemill/io/detail/array_file.hpp"
#include "lodemill/io/detail/npy_header.hpp"
#include "lodemill/policy/loader.hpp"

namespace lodemill::detail {

/// A mapped NumPy array. Floats and doubles are viewed in place, and other types are converted.
class NpyFile final : public ArrayFile {
 public:
  explicit NpyFile(const std::filesystem::path& path)
      : file_{std::make_shared<Mapped>(path)}, header_{read_header(path)} {
    has_words.resize(header_.columns);
    notes.push_back(
        concat("the array has ", header_.rows, " rows and ", header_.columns, " columns"));
  }

  [[nodiscard]] Index rows(Index /*field*/) const override { return header_.rows; }

  [[nodiscard]] Features numbers(Range rows, std::span<const Index> fields) const override {
    if (header_.kind == 'f' && header_.bytes >= 4 && !header_.swapped &&
        header_.data % header_.bytes == 0) {
      return columns_of(
          values_at(place_of(0, 0), header_.rows * header_.columns, is_single(), file_),
          rows.begin * row_step(), rows.size(), row_step(), column_step(), fields);
    }
    return is_single() ? convert<float>(rows, fields) : convert<double>(rows, fields);
  }

  [[nodiscard]] std::vector<std::string> texts(Range rows, Index field) const override {
    std::vector<std::string> all;
    with_type([&](auto value_at) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const auto value = value_at(row, field);
        if constexpr (std::integral<decltype(value)>)
          all.push_back(concat(+value));
        else
          all.push_back(number_text(value, is_single()));
      }
    });
    return all;
  }

 private:
  [[nodiscard]] NpyHeader read_header(const std::filesystem::path& path) const try {
    return NpyHeader{file_->text()};
  } catch (const Error& error) {
    fail(path.string(), ": ", error.what());
  }

  [[nodiscard]] Index row_step() const { return header_.fortran_order ? 1 : header_.columns; }
  [[nodiscard]] Index column_step() const { return header_.fortran_order ? header_.rows : 1; }
  [[nodiscard]] const char* place_of(Index row, Index field) const {
    return start_ + (row * row_step() + field * column_step()) * header_.bytes;
  }
  /// Whether a float holds each value exactly.
  [[nodiscard]] bool is_single() const { return header_.bytes <= (header_.kind == 'f' ? 4 : 2); }

  static float from_half(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    const float size = exponent == 31 ? (fraction == 0 ? HUGE_VALF : std::nanf(""))
                                      : std::ldexp(fraction + (exponent > 0 ? 1024.0F : 0.0F),
                                                   std::max(exponent, 1) - 25);
    return bits >> 15 == 0 ? size : -size;
  }

  template <class T>
  [[nodiscard]] T stored_at(Index row, Index field) const {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), place_of(row, field), sizeof(T));
    if (header_.swapped) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
  }

  /// Calls `use(value_at)`, where `value_at(row, field)` has the array's own type.
  template <class Use>
  void with_type(Use use) const {
    const auto as = [&]<class T>(T /*type*/, char kind) {
      if (header_.bytes == sizeof(T) && (header_.kind == 'b' ? 'u' : header_.kind) == kind)
        use([this](Index row, Index field) { return stored_at<T>(row, field); });
    };
    std::apply(
        [&](auto... types) {
          (as(types, 'i'), ...);
          (as(std::make_unsigned_t<decltype(types)>{}, 'u'), ...);
        },
        std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t>{});
    as(0.0F, 'f');
    as(0.0, 'f');
    if (header_.kind == 'f' && header_.bytes == 2)
      use([this](Index row, Index field) {
        return from_half(stored_at<std::uint16_t>(row, field));
      });
  }

  /// Copies some columns as `T`, row-major or column-major as the file is.
  template <class T>
  [[nodiscard]] Features convert(Range rows, std::span<const Index> fields) const {
    const Index count = rows.size();
    const Index width = std::ssize(fields);
    Buffer<T> values(count * width);
    with_type([&, out = values.data()](auto value_at) {
      for (Index i = 0; header_.fortran_order && i < width; ++i) {
        for (Index row = 0; row < count; ++row)
          out[i * count + row] = static_cast<T>(value_at(rows.begin + row, fields[i]));
      }
      for (Index row = 0; !header_.fortran_order && row < count; ++row) {
        for (Index i = 0; i < width; ++i)
          out[row * width + i] = static_cast<T>(value_at(rows.begin + row, fields[i]));
      }
    });
    if (width == 0) return {};
    return {Values{std::move(values)},        0, count, width, header_.fortran_order ? 1 : width,
            header_.fortran_order ? count : 1};
  }

  std::shared_ptr<const Mapped> file_;
  NpyHeader header_;
  const char* start_ = file_->text().data() + header_.data;
};

}  // namespace lodemill::detail
