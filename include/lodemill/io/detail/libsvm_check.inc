/// Validates the complete pairs within 64 bytes of libsvm text that start with a blank, on masks of
/// one bit per byte. Adding a bit at the start of a run of digits carries it to the run's end, so
/// all pairs are parsed at once. Returns where the last pair ends, or 0 unless all have the form
/// `12:-0.5e-07`, with increasing indices above `last_index`. May read 72 bytes.
[[gnu::always_inline]] inline int check_plain_pairs(const char* text, std::int64_t& last_index) {
  using Bits = std::uint64_t;
  const Bits blanks = bytes_within(text, ' ', ' ');
  const int end = 63 - std::countl_zero(blanks | 1U);
  const Bits live = (Bits{1} << end) - 1;
  const Bits digits = bytes_within(text, '0', '9');
  const Bits colons = bytes_within(text, ':', ':') & live;
  const Bits minuses = bytes_within(text, '-', '-');
  const auto past = [](Bits places, Bits optional) {
    return (places & ~optional) | (places & optional) << 1U;
  };
  Bits faults = 0;
  const auto past_digits = [&](Bits places) {
    faults |= places & ~digits;
    return (digits + places) & ~digits;
  };
  const Bits index_ends = past_digits((blanks & live) << 1U);
  Bits ends = past_digits(past(colons << 1U, minuses));
  const Bits points = ends & bytes_within(text, '.', '.');
  ends = (ends & ~points) | ((digits + (points << 1U)) & ~digits);
  if (const Bits exponents = ends & ~blanks; exponents != 0) {
    // With two digits at most, the value is finite.
    const Bits first = past(exponents << 1U, minuses | bytes_within(text, '+', '+'));
    faults |= (exponents & ~(bytes_within(text, 'e', 'e') | bytes_within(text, 'E', 'E'))) |
              (first & ~digits);
    ends = (ends & blanks) | past(first << 1U, digits);
  }
  if (faults != 0 || index_ends != colons || ends != (blanks & ~Bits{1})) return 0;

  // An index's digits, a byte each with the first on top, compare as its value does.
  bool rising = true;
  for (Bits starts = blanks, rest = colons; rest != 0; starts &= starts - 1, rest &= rest - 1) {
    const int start = std::countr_zero(starts) + 1;
    const int size = std::countr_zero(rest) - start;
    Bits bytes = 0;
    std::memcpy(&bytes, text + start, sizeof bytes);
    if constexpr (std::endian::native == std::endian::little) bytes = __builtin_bswap64(bytes);
    const auto index = static_cast<std::int64_t>((bytes & 0x0f0f0f0f0f0f0f0f) >> (-8 * size & 63));
    rising &= size < 8 && index > last_index;
    last_index = index;
  }
  return rising ? end : 0;
}

/// Whether all pairs of a row pass `check_plain_pairs`. If not, the row may still be valid.
inline bool has_plain_pairs(std::string_view row) {
  constexpr std::size_t window = 72;
  const auto label = libsvm_label(row);
  row.remove_prefix(label.data() + label.size() - row.data());
  while (row.ends_with(' ')) row.remove_suffix(1);
  if (!row.empty() && row.front() != ' ') return false;
  // The end of the row is read from a copy, which has one blank after it.
  std::array<char, 2 * window> tail;
  bool copied = false;
  for (std::int64_t last_index = -1; !row.empty();) {
    if (!copied && row.size() < window) {
      tail.fill('\0');
      tail[row.copy(tail.data(), window)] = ' ';
      row = {tail.data(), row.size()};
      copied = true;
    }
    const int checked = check_plain_pairs(row.data(), last_index);
    if (checked == 0) return false;
    row.remove_prefix(checked);
  }
  return true;
}
