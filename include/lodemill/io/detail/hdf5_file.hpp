#pragma once

#include "lodemill/io/detail/hdf5_data_set.hpp"
#include "lodemill/io/read_options.hpp"
#include "lodemill/policy/loader.hpp"

namespace lodemill::detail {

/// A table in an HDF5 or NetCDF-4 file: a data set of two dimensions, or a group whose data sets of
/// one dimension are named columns. Plain floats and doubles are viewed in place.
class Hdf5File final : public ArrayFile {
 public:
  explicit Hdf5File(const File& file) : name_{file.path.string()}, path_{file.on_disk().string()} {
    const std::string inside = path_.size() < name_.size() ? name_.substr(path_.size() + 1) : "/";
    guarded([&] {
      // The flag 0 opens it for reading only.
      const Hdf5Object whole{LODEMILL_H5(H5Fopen)(path_.c_str(), 0, H5P_DEFAULT)};
      Hdf5Object object{LODEMILL_H5(H5Oopen)(whole, inside.c_str(), H5P_DEFAULT)};
      if (!is_data_set(object)) return open_group(object);
      open_data_set(Hdf5DataSet{std::move(object)}, inside.substr(inside.rfind('/') + 1));
    });
  }

  [[nodiscard]] Index rows(Index field) const override { return set_of(field).rows(); }

  [[nodiscard]] Features numbers(Range rows, std::span<const Index> fields) const override {
    Features result;
    if (fields.empty()) return result;
    guarded([&] {
      if (names.empty()) {
        result = numbers_of(sets_.front(), rows, fields);
        return;
      }
      std::vector<Values> columns;
      for (const Index field : fields)
        columns.push_back(numbers_of(sets_[field], rows, std::array{Index{0}}).column(0));
      result = Features{std::move(columns)};
    });
    return result;
  }

  [[nodiscard]] std::vector<std::string> texts(Range rows, Index field) const override {
    std::vector<std::string> all;
    guarded([&] { all = set_of(field).texts(rows, names.empty() ? field : 0); });
    return all;
  }

 private:
  void guarded(const std::function<void()>& body) const try {
    const Hdf5Scope scope;
    body();
  } catch (const Error& error) {
    fail(name_, ": ", error.what());
  }

  [[nodiscard]] Features numbers_of(const Hdf5DataSet& set, Range rows,
                                    std::span<const Index> fields) const {
    if (const auto bytes = rows.empty() ? std::nullopt : set.plain_bytes(path_)) {
      if (!mapped_) mapped_ = std::make_shared<Mapped>(path_);
      if (bytes->end > std::ssize(mapped_->text()) || bytes->end < bytes->begin)
        fail("the file was cut short");
      return columns_of(values_at(mapped_->text().data() + bytes->begin, set.rows() * set.columns(),
                                  set.is_single(), mapped_),
                        rows.begin * set.columns(), rows.size(), set.columns(), 1, fields);
    }
    const auto [low, high] = std::ranges::minmax(fields);
    return columns_of(set.numbers(rows, {low, high + 1}), -low, rows.size(), high + 1 - low, 1,
                      fields);
  }

  [[nodiscard]] const Hdf5DataSet& set_of(Index field) const {
    return sets_[names.empty() ? 0 : field];
  }
  static bool is_data_set(const Hdf5Object& object) {
    return LODEMILL_H5(H5Iget_type)(object) == H5I_DATASET;
  }

  void open_data_set(Hdf5DataSet set, const std::string& name) {
    if (set.dimensions() < 1 || set.dimensions() > 2)
      fail("the data set has ", set.dimensions(), " dimensions, and a table has rows and columns");
    if (!set.is_numeric() && !set.has_words())
      fail(
          "the data set has records or the like; store numbers, or a group with a data set for "
          "each column");
    if (!Range{1, max_width + 1}.contains(set.columns()))
      fail("the data set has ", set.columns(), " columns, and the limits are 1 and ", max_width);
    if (set.dimensions() == 1) names.push_back(name);
    has_words.assign(set.columns(), set.has_words());
    notes.push_back(
        concat("the data set has ", set.rows(), " rows and ", set.columns(), " columns"));
    sets_.push_back(std::move(set));
  }

  /// The names in a group, in the order of their creation if it keeps that, and else sorted.
  static std::vector<std::string> members_of(const Hdf5Object& group) {
    H5G_info_t info{};
    hdf5_checked(LODEMILL_H5(H5Gget_info)(group, &info));
    unsigned flags = 0;
    hdf5_checked(LODEMILL_H5(H5Pget_link_creation_order)(
        Hdf5Object{LODEMILL_H5(H5Gget_create_plist)(group)}, &flags));
    std::vector<std::string> all;
    for (hsize_t i = 0; i < info.nlinks; ++i) {
      const auto get = [&](char* text, std::size_t size) {
        return hdf5_checked(LODEMILL_H5(H5Lget_name_by_idx)(
            group, ".", flags != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, i, text, size,
            H5P_DEFAULT));
      };
      std::string& name = all.emplace_back(get(nullptr, 0), '\0');
      get(name.data(), name.size() + 1);
    }
    return all;
  }

  void open_group(const Hdf5Object& group) {
    std::string others;
    std::vector<std::pair<Hdf5DataSet, std::string>> matrices;
    for (const std::string& name : members_of(group)) {
      Hdf5Object member{LODEMILL_H5(H5Oopen)(group, name.c_str(), H5P_DEFAULT)};
      auto set = is_data_set(member) ? std::make_unique<Hdf5DataSet>(std::move(member)) : nullptr;
      if (set && set->is_bare_dimension()) continue;
      if (set && set->dimensions() == 1 && (set->is_numeric() || set->has_words())) {
        names.push_back(name);
        has_words.push_back(set->has_words());
        sets_.push_back(std::move(*set));
        continue;
      }
      others += concat(others.empty() ? "" : ", ", quote(name));
      if (set && set->dimensions() == 2) matrices.emplace_back(std::move(*set), name);
    }
    if (names.empty() && matrices.size() == 1) {
      notes.push_back(concat("the table is ", quote(matrices.front().second)));
      return open_data_set(std::move(matrices.front().first), "");
    }
    if (names.empty())
      fail(others.empty() ? "the group is empty"
                          : concat("name one of ", shorten(others, 300), ", as in file.h5:/name"));
    notes.push_back(
        concat("the group's ", names.size(), " data sets of one dimension are the columns"));
    if (!others.empty())
      notes.push_back(concat("these are no columns, and are left out: ", shorten(others, 300)));
  }

  std::string name_;
  std::string path_;
  mutable std::shared_ptr<const Mapped> mapped_;  // Null until a data set is viewed.
  std::vector<Hdf5DataSet> sets_;
};

}  // namespace lodemill::detail
