#pragma once

#include "lodemill/data/detail/number.hpp"
#include "lodemill/data/schema.hpp"

namespace lodemill::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The header of a NumPy array of one or two dimensions, in versions 1 to 3 of the format.
struct NpyHeader {
  char kind = 'f';       ///< NumPy's letter: f for reals, i and u for integers, b for booleans.
  Index bytes = 8;       ///< The size of one value.
  bool swapped = false;  ///< Whether the values are in the other byte order than this machine's.
  bool fortran_order = false;
  Index rows = 1;
  Index columns = 1;
  Index data = 0;  ///< The offset of the first value.

  /// Throws unless the `file` has exactly the values that its header says.
  explicit NpyHeader(std::string_view file) {
    if (file.starts_with("PK"))
      fail("this is an archive, as numpy.savez writes; save one array with numpy.save");
    if (!file.starts_with(npy_magic.substr(0, file.size()))) fail("this is not a NumPy array");
    if (file.size() < 12) fail("the file was cut short");
    if (file[6] < 1 || file[6] > 3)
      fail("this is version ", int{file[6]}, " of NumPy's format; 1 to 3 are read");
    const Index start = file[6] == 1 ? 10 : 12;
    for (Index i = start - 1; i >= 8; --i) data = 256 * data + static_cast<unsigned char>(file[i]);
    if ((data += start) > std::ssize(file)) fail("the file was cut short");
    const std::string_view text = file.substr(start, data - start);
    read_type(value_of(text, "descr"));
    const std::string_view order = value_of(text, "fortran_order");
    fortran_order = order.starts_with("True");
    if (!fortran_order && !order.starts_with("False")) damaged();
    read_shape(value_of(text, "shape"));
    const Index room = std::ssize(file) - data;
    if (rows > room / bytes / columns)
      fail("the file was cut short: it has ", room / bytes, " of its ", rows, " x ", columns,
           " values");
    if (rows * columns * bytes < room)
      fail("there are ", room - rows * columns * bytes,
           " bytes after the array; save each array in a file of its own");
  }

 private:
  [[noreturn]] static void damaged() { fail("the header of the array is damaged"); }

  /// The rest of the text from the value of a key in its Python dictionary.
  static std::string_view value_of(std::string_view text, std::string_view key) {
    const std::size_t place =
        std::min(text.find(concat('\'', key, '\'')), text.find(concat('"', key, '"')));
    const std::size_t first =
        place < text.size() ? text.find_first_not_of(": ", place + key.size() + 2) : place;
    if (first >= text.size()) damaged();
    return text.substr(first);
  }

  void read_type(std::string_view text) {
    if (text.starts_with('['))
      fail(
          "the array has records; save a plain one, as from "
          "numpy.lib.recfunctions.structured_to_unstructured");
    const std::string_view name = text.substr(1, text.find(text.front(), 1) - 1);
    static constexpr std::array<std::string_view, 12> known = {"f2", "f4", "f8", "i1", "i2", "i4",
                                                               "i8", "u1", "u2", "u4", "u8", "b1"};
    if (name.size() != 3 || std::string_view{"<>|="}.find(name[0]) > 3 ||
        std::ranges::count(known, name.substr(1)) == 0)
      fail("the array has the type ", quote(name),
           "; convert it to floats or integers of up to 64 bits");
    kind = name[1];
    bytes = name[2] - '0';
    swapped = name[0] == (std::endian::native == std::endian::little ? '>' : '<');
  }

  void read_shape(std::string_view text) {
    if (!text.starts_with('(') || text.find(')') == std::string_view::npos) damaged();
    std::vector<Index> sizes;
    for (text = text.substr(1, text.find(')') - 1);
         text.find_first_not_of(", L") != std::string_view::npos;) {
      text.remove_prefix(text.find_first_not_of(", L"));
      const auto size = parse_integer<Index>(text.substr(0, text.find_first_of(", L")));
      if (!size || *size < 0) damaged();
      sizes.push_back(*size);
      text.remove_prefix(std::min(text.size(), text.find_first_of(", L")));
    }
    if (sizes.empty() || sizes.size() > 2)
      fail("the array has ", sizes.size(), " dimensions; reshape it to rows x columns");
    rows = sizes.front();
    columns = sizes.size() == 2 ? sizes.back() : 1;
    if (columns < 1 || columns > (rows > 0 ? max_width : 1 << 20))
      fail("the array has ", columns, " columns, and the limits are 1 and ", max_width);
  }
};

}  // namespace lodemill::detail
