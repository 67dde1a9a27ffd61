#include <filesystem>
#include <lodemill/io/model_file.hpp>
#include <lodemill/parallel/detail/agreement.hpp>

#include "support/support.hpp"

namespace {

struct Dial {
  static constexpr std::string_view kind = "dial";
  double setting = 0;
  [[nodiscard]] lm::Json to_json() const { return {{"setting", setting}}; }
  static Dial from_json(const lm::Json& json) { return {json.at("setting")}; }
};

}  // namespace

TEST_CASE("a model is saved once for all ranks, and loads exactly", "[mpi]") {
  const Folder folder;
  lm::save(world(), Dial{0.1 + 0.2}, folder.path() / "dial.json");
  CHECK(lm::load<Dial>(folder.path() / "dial.json").setting == 0.1 + 0.2);
  CHECK(content_of(folder.path() / "dial.json") ==
        R"({"format":"lodemill","version":1,"kind":"dial","model":{"setting":0.30000000000000004}})"
        "\n");
  CHECK_ERROR("cannot write", lm::save(world(), Dial{}, folder.path() / "absent" / "dial.json"));
}

TEST_CASE("a file that is not this kind of model is refused by name") {
  const Folder folder;
  const auto load = [&](const std::string& text) {
    return lm::load<Dial>(folder.write("m.json", text));
  };
  const std::string start = R"({"format":"lodemill","version":)";
  CHECK_ERROR("m.json: not a model file", load("a,b\n1,2\n"));
  CHECK_ERROR("cut short", load(start + "1,"));
  CHECK_ERROR("not a lodemill model file", load("{}"));
  CHECK_ERROR("needs a newer lodemill", load(start + R"(99,"kind":"dial","model":{}})"));
  CHECK_ERROR("kind \"tree\"", load(start + R"(1,"kind":"tree","model":{}})"));
  CHECK_ERROR("damaged", load(start + R"(1,"kind":"dial","model":{}})"));
  CHECK_ERROR("nested too deeply", load(start + std::string(100'000, '[')));
  CHECK_ERROR("No such file", lm::load<Dial>(folder.path() / "absent"));
}

TEST_CASE("an output file replaces the old one only when it is committed") {
  namespace fs = std::filesystem;
  const Folder folder;
  const auto path = folder.write("out", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  lm::OutputFile{path}.write("abandoned");
  CHECK(content_of(path) == "old");
  CHECK(std::distance(fs::directory_iterator{folder.path()}, {}) == 1);

  fs::create_symlink(path, folder.path() / "link");
  lm::write_file(folder.path() / "link", "new");
  CHECK(content_of(path) == "new");
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}
