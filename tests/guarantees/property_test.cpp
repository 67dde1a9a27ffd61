#include "fuzz/targets.hpp"
#include "support/methods.hpp"
#include "support/support.hpp"

namespace {

template <class T>
T one_of(lm::Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(std::ssize(choices))];
}

/// `text` with a few bytes changed, dropped or repeated.
std::string mutated(std::string text, lm::Random& random) {
  constexpr std::string_view signs{",;\t \"\n\r#:.-+e019{}[]\\\xff\0", 23};
  for (Index edits = 1 + random.below(3); edits > 0 && !text.empty(); --edits) {
    const Index place = random.below(std::ssize(text));
    const Index kind = random.below(3);
    text.replace(place,
                 kind == 0   ? 1
                 : kind == 1 ? random.below(20)
                             : 0,
                 kind == 0   ? std::string(1, signs[random.below(std::ssize(signs))])
                 : kind == 1 ? ""
                             : text.substr(place, random.below(20)));
  }
  return text;
}

/// A random table, as clean text and as someone might save it.
std::pair<std::string, std::string> random_table(lm::Random& random) {
  const char delimiter = one_of(random, {',', ';', '\t'});
  const std::string ending = one_of(random, {"\n", "\r\n"});
  std::string clean;
  std::string saved = one_of(random, {"", "\xef\xbb\xbf", "# made by hand\n"});
  const auto add = [&](const std::string& cell, bool ends_row) {
    clean += lm::csv_field(cell);
    clean += ends_row ? '\n' : ',';
    std::string spelled;
    for (const char letter : cell) spelled.append(letter == '"' ? 2 : 1, letter);
    const bool quoted = random.below(4) == 0 || cell.find_first_of(",;\"\n") != std::string::npos;
    saved += lm::detail::concat(one_of(random, {"", " "}), quoted ? "\"" : "", spelled,
                                quoted ? "\"" : "");
    saved += ends_row ? ending + (random.below(8) == 0 ? ending : "") : std::string{delimiter};
  };
  for (const char* name : {"size", "colour", "weight"}) add(name, false);
  add("kind", true);
  for (Index rows = 6 + random.below(30); rows > 0; --rows) {
    add(lm::detail::concat(static_cast<double>(random.below(9999) - 5000) / 8), false);
    add(one_of(random, {"red", "dark, red", "a \"b\"", "two\nlines", "x;y"}), false);
    add(random.below(5) == 0 ? "" : lm::detail::concat(random.below(90)), false);
    add(one_of(random, {"yes", "no"}), true);
  }
  return {clean, saved};
}

}  // namespace

TEST_CASE(
    "A random table reads the same however it is saved, and a damaged one is read or refused") {
  Index refused = 0;
  for (Index seed = 0; seed < 300; ++seed) {
    lm::Random random{5, seed};
    const auto [clean, saved] = random_table(random);
    CAPTURE(seed, saved);
    REQUIRE(fuzz::read_rows(saved, lm::Format::detect).value_or("refused") == clean);
    refused += fuzz::read_rows(mutated(saved, random), lm::Format::detect) ? 0 : 1;
  }
  CHECK(lm::Range{30, 290}.contains(refused));
}

TEST_CASE(
    "Random libsvm rows read the same in any order and spacing, and damaged ones are read or "
    "refused") {
  Index refused = 0;
  for (Index seed = 0; seed < 300; ++seed) {
    lm::Random random{6, seed};
    std::string clean;
    std::string saved;
    for (Index row = 0; row < 8; ++row) {
      std::vector<std::string> pairs;
      for (Index column = random.below(3); column < 40; column += 1 + random.below(25))
        pairs.push_back(lm::detail::concat(column, ':', random.below(99) + 1, ".25"));
      clean += row % 2 == 0 ? "1" : "-1";
      saved += row % 2 == 0 ? one_of(random, {"1", "+1", "1.0 qid:4"}) : "-1";
      for (const auto& pair : pairs) clean += ' ' + pair;
      random.shuffle(std::span{pairs});
      for (const auto& pair : pairs) saved += one_of(random, {" ", "\t", "  "}) + pair;
      clean += '\n';
      saved += one_of(random, {"\n", " \r\n", " # note\n", "\n\n"});
    }
    CAPTURE(seed, saved);
    REQUIRE(fuzz::read_rows(saved, lm::Format::detect).value_or("refused") == clean);
    refused += fuzz::read_rows(mutated(saved, random), lm::Format::libsvm) ? 0 : 1;
  }
  CHECK(lm::Range{30, 290}.contains(refused));
}

TEST_CASE("A model file with any field changed, or cut anywhere, predicts or is refused") {
  const std::vector<Json> odd = {-1,    0,       1,   3,    24,      1 << 26,       Index{1} << 62,
                                 1e308, -1e-320, "x", true, nullptr, Json::array(), Json::object()};
  for (const Method& method : all_methods()) {
    const std::string text = method.from_memory(alone(), two_clouds({0, 24}, 2), 0, {}).model;
    const Json whole = Json::parse(text);
    REQUIRE(fuzz::load_and_predict(text));
    lm::Random random{7, 0};
    Index refused = 0;
    const Json fields = whole.flatten();
    for (const auto& [name, value] : fields.items()) {
      // Of a long list, the first few stand for the rest.
      if (const auto number = lm::detail::parse_integer<Index>(name.substr(name.rfind('/') + 1));
          number > 1)
        continue;
      const Json::json_pointer place{name};
      for (const Json& other : odd) {
        Json edited = whole;
        edited[random.below(6) == 0 ? place.parent_pointer() : place] = other;
        CAPTURE(method.name, name, other);
        refused += fuzz::load_and_predict(edited.dump()) ? 0 : 1;
      }
      fuzz::load_and_predict(mutated(text, random));
      CHECK(!fuzz::load_and_predict(text.substr(0, random.below(std::ssize(text) - 2))));
    }
    CHECK(refused > 100);
  }
}
