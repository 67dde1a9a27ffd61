#pragma once

#include "lodemill/io/detail/array_file.hpp"
#include "lodemill/io/detail/hdf5_library.hpp"

namespace lodemill::detail {

/// An HDF5 data set, with NetCDF's conventions for missing and packed values. Its calls need an
/// `Hdf5Scope`.
class Hdf5DataSet {
 public:
  explicit Hdf5DataSet(Hdf5Object object)
      : set_{std::move(object)}, type_{LODEMILL_H5(H5Dget_type)(set_)} {
    const Hdf5Object space{LODEMILL_H5(H5Dget_space)(set_)};
    shape_.resize(hdf5_checked(LODEMILL_H5(H5Sget_simple_extent_ndims)(space)));
    hdf5_checked(LODEMILL_H5(H5Sget_simple_extent_dims)(space, shape_.data(), nullptr));
    if (!is_numeric()) return;
    for (const char* name : {"_FillValue", "missing_value"})
      std::ranges::copy(attribute(name), std::back_inserter(fills_));
    const Hdf5Object creation{LODEMILL_H5(H5Dget_create_plist)(set_)};
    H5D_fill_value_t state{};
    double fill = 0;
    hdf5_checked(LODEMILL_H5(H5Pfill_value_defined)(creation, &state));
    if (state == H5D_FILL_VALUE_USER_DEFINED)
      hdf5_checked(LODEMILL_H5(H5Pget_fill_value)(creation, hdf5_type<double>(), &fill));
    // A fill value of 0 that no attribute declares is only what unwritten values start as.
    if (fill != 0) fills_.push_back(fill);
    if (const auto range = attribute("valid_range"); range.size() == 2)
      valid_ = {range[0], range[1]};
    for (const double low : attribute("valid_min")) valid_[0] = low;
    for (const double high : attribute("valid_max")) valid_[1] = high;
    if (class_ == H5T_INTEGER && bytes_ < 8 && text_attribute("_Unsigned").starts_with("true"))
      wrap_ = std::ldexp(1.0, static_cast<int>(8 * bytes_));
    for (const double factor : attribute("scale_factor")) factor_ = factor;
    for (const double offset : attribute("add_offset")) offset_ = offset;
  }

  [[nodiscard]] Index dimensions() const { return std::ssize(shape_); }
  [[nodiscard]] Index rows() const { return static_cast<Index>(shape_.front()); }
  [[nodiscard]] Index columns() const {
    return dimensions() == 2 ? static_cast<Index>(shape_.back()) : 1;
  }
  [[nodiscard]] bool is_numeric() const { return class_ == H5T_INTEGER || class_ == H5T_FLOAT; }
  [[nodiscard]] bool has_words() const { return class_ == H5T_STRING || class_ == H5T_ENUM; }

  /// Whether NetCDF keeps it only to stand for a dimension that has no values.
  [[nodiscard]] bool is_bare_dimension() const {
    return text_attribute("NAME").starts_with("This is a netCDF dimension but not");
  }

  /// The bytes of the file `path` that hold all values, if they can be used as they lie there: as
  /// native floats or doubles in one aligned piece, to which no convention applies.
  [[nodiscard]] std::optional<Range> plain_bytes(const std::string& path) const {
    const auto is_nan = [](double fill) { return std::isnan(fill); };
    if (is_packed() || !std::ranges::all_of(fills_, is_nan) || std::isfinite(valid_[0]) ||
        std::isfinite(valid_[1]) || !is_all_written() ||
        LODEMILL_H5(H5Tequal)(type_, is_single() ? hdf5_type<float>() : hdf5_type<double>()) <= 0)
      return {};
    // A link may lead to another file, and one that this process writes may not be flushed.
    std::string own_path(path.size() + 1, '\0');
    own_path.resize(hdf5_checked(LODEMILL_H5(H5Fget_name)(set_, own_path.data(), own_path.size())));
    unsigned intent = 0;
    hdf5_checked(
        LODEMILL_H5(H5Fget_intent)(Hdf5Object{LODEMILL_H5(H5Iget_file_id)(set_)}, &intent));
    const auto first = static_cast<Index>(LODEMILL_H5(H5Dget_offset)(set_));  // -1 if none.
    const auto size = static_cast<Index>(LODEMILL_H5(H5Dget_storage_size)(set_));
    if (own_path != path || intent != 0 || first <= 0 || first % bytes_ != 0 || size < 0 ||
        size / bytes_ / columns() != rows())
      return {};
    return Range{first, first + size};
  }

  /// Whether a float holds each value exactly.
  [[nodiscard]] bool is_single() const {
    return !is_packed() && bytes_ <= (class_ == H5T_FLOAT ? 4 : 2);
  }

  /// Some rows and columns, row after row.
  [[nodiscard]] Values numbers(Range rows, Range columns) const {
    return is_single() ? unpacked<float>(rows, columns) : unpacked<double>(rows, columns);
  }

  [[nodiscard]] std::vector<std::string> texts(Range rows, Index column) const {
    const Range own{column, column + 1};
    if (has_words()) return class_ == H5T_STRING ? strings(rows, own) : enumerators(rows, own);
    const Values values = numbers(rows, own);
    std::vector<std::string> all;
    values.for_each({0, rows.size()}, [&](Index /*row*/, double value) {
      all.push_back(number_text(value, is_single()));
    });
    if (class_ != H5T_INTEGER || is_packed() || wrap_ > 0) return all;
    const auto respell = [&]<class T>(T /*type*/) {
      const auto exact = read<T>(hdf5_type<T>(), rows, own);
      for (Index i = 0; i < rows.size(); ++i) all[i] = all[i].empty() ? "" : concat(exact[i]);
    };
    LODEMILL_H5(H5Tget_sign)(type_) == H5T_SGN_NONE ? respell(std::uint64_t{}) : respell(Index{});
    return all;
  }

 private:
  [[nodiscard]] bool is_packed() const { return factor_ != 1 || offset_ != 0; }

  [[nodiscard]] bool is_all_written() const {
    H5D_space_status_t status{};
    hdf5_checked(LODEMILL_H5(H5Dget_space_status)(set_, &status));
    return is_numeric() && status == H5D_SPACE_STATUS_ALLOCATED;
  }

  static Index count_of(const Hdf5Object& attribute) {
    return hdf5_checked(LODEMILL_H5(H5Sget_simple_extent_npoints)(
        Hdf5Object{LODEMILL_H5(H5Aget_space)(attribute)}));
  }

  /// The text of an attribute, if there is one of a fixed length.
  [[nodiscard]] std::string text_attribute(const char* name) const {
    if (LODEMILL_H5(H5Aexists)(set_, name) <= 0) return {};
    const Hdf5Object own{LODEMILL_H5(H5Aopen)(set_, name, H5P_DEFAULT)};
    const Hdf5Object type{LODEMILL_H5(H5Aget_type)(own)};
    if (LODEMILL_H5(H5Tget_class)(type) != H5T_STRING || LODEMILL_H5(H5Tis_variable_str)(type) != 0)
      return {};
    std::string text(count_of(own) * LODEMILL_H5(H5Tget_size)(type), '\0');
    return !text.empty() && LODEMILL_H5(H5Aread)(own, type, text.data()) >= 0 ? text : "";
  }

  /// The numbers of an attribute, if there is one of numbers.
  [[nodiscard]] std::vector<double> attribute(const char* name) const {
    if (LODEMILL_H5(H5Aexists)(set_, name) <= 0) return {};
    const Hdf5Object own{LODEMILL_H5(H5Aopen)(set_, name, H5P_DEFAULT)};
    std::vector<double> values(count_of(own));
    if (values.empty() || LODEMILL_H5(H5Aread)(own, hdf5_type<double>(), values.data()) < 0)
      return {};
    return values;
  }

  /// Reads a hyperslab as `type`, with `size` elements of `T` for each value.
  template <class T>
  [[nodiscard]] Buffer<T> read(hid_t type, Range rows, Range columns, Index size = 1) const {
    Buffer<T> values(rows.size() * columns.size() * size);
    if (values.empty()) return values;
    if (!is_all_written()) std::ranges::fill(values, T{});  // HDF5 may leave the rest untouched.
    const std::array start{static_cast<hsize_t>(rows.begin), static_cast<hsize_t>(columns.begin)};
    const std::array count{static_cast<hsize_t>(rows.size()), static_cast<hsize_t>(columns.size())};
    const Hdf5Object stored{LODEMILL_H5(H5Dget_space)(set_)};
    const Hdf5Object wanted{
        LODEMILL_H5(H5Screate_simple)(static_cast<int>(dimensions()), count.data(), nullptr)};
    hdf5_checked(LODEMILL_H5(H5Sselect_hyperslab)(stored, H5S_SELECT_SET, start.data(), nullptr,
                                                  count.data(), nullptr));
    hdf5_checked(LODEMILL_H5(H5Dread)(set_, type, wanted, stored, H5P_DEFAULT, values.data()));
    return values;
  }

  template <class T>
  [[nodiscard]] Values unpacked(Range rows, Range columns) const {
    Buffer<T> values = read<T>(hdf5_type<T>(), rows, columns);
    for (const double fill : fills_)
      std::ranges::replace(values, static_cast<T>(fill), static_cast<T>(missing_value));
    const auto unsigned_of = [this](double value) {
      return static_cast<T>(std::isless(value, 0) && std::isfinite(value) ? value + wrap_ : value);
    };
    const T low = unsigned_of(valid_[0]);
    const T high = unsigned_of(valid_[1]);
    for (T& value : std::span{values}.first(
             wrap_ > 0 || std::isfinite(low) || std::isfinite(high) ? values.size() : 0)) {
      value = unsigned_of(value);
      if (std::isless(value, low) || std::isgreater(value, high))
        value = static_cast<T>(missing_value);
    }
    for (T& value : std::span{values}.first(is_packed() ? values.size() : 0))
      value = static_cast<T>(value * factor_ + offset_);
    return values;
  }

  [[nodiscard]] std::vector<std::string> strings(Range rows, Range column) const {
    std::vector<std::string> all;
    if (LODEMILL_H5(H5Tis_variable_str)(type_) > 0) {
      const auto release = &LODEMILL_H5(H5free_memory);
      for (char* const text : read<char*>(type_, rows, column)) {
        all.emplace_back(text != nullptr ? text : "");
        release(text);
      }
      return all;
    }
    const auto letters = read<char>(type_, rows, column, bytes_);
    for (Index i = 0; i < rows.size(); ++i) {
      std::string& text =
          all.emplace_back(&letters[i * bytes_], strnlen(&letters[i * bytes_], bytes_));
      text.erase(text.find_last_not_of(' ') + 1);
    }
    return all;
  }

  /// The names of an enum's values. h5py stores booleans as an enum.
  [[nodiscard]] std::vector<std::string> enumerators(Range rows, Range column) const {
    const auto values = read<char>(type_, rows, column, bytes_);
    std::map<std::string_view, std::string> known;
    std::vector<std::string> all;
    for (Index i = 0; i < rows.size(); ++i) {
      const auto [entry, added] = known.try_emplace(std::string_view(&values[i * bytes_], bytes_));
      std::array<char, 256> name{};
      if (added && LODEMILL_H5(H5Tenum_nameof)(type_, &values[i * bytes_], name.data(),
                                               name.size() - 1) >= 0)
        entry->second = name.data();
      all.push_back(entry->second);
    }
    return all;
  }

  Hdf5Object set_;
  Hdf5Object type_;
  H5T_class_t class_ = LODEMILL_H5(H5Tget_class)(type_);
  Index bytes_ = static_cast<Index>(LODEMILL_H5(H5Tget_size)(type_));
  std::vector<hsize_t> shape_;
  std::vector<double> fills_;
  double factor_ = 1;
  double offset_ = 0;
  std::array<double, 2> valid_ = {-HUGE_VAL, HUGE_VAL};
  double wrap_ = 0;  // 2^bits if `_Unsigned` is set, to add to negative values; else 0.
};

}  // namespace lodemill::detail
