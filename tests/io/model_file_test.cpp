#include <filesystem>
#include <lodemill/io/model_file.hpp>
#include <lodemill/io/shared_files.hpp>
#include <lodemill/linear/model.hpp>

#include "support/support.hpp"

TEST_CASE("a model is saved once for all ranks, and loads exactly", "[mpi]") {
  const Folder folder;
  const lm::LinearModel model{{.classes = {{"a", "b"}, {0, 1}}}, lm::Loss::hinge, {{0.1 + 0.2}}};
  lm::save(world(), model, folder.path() / "m.json");
  CHECK(lm::load<lm::LinearModel>(folder.path() / "m.json") == model);
  const std::string text = content_of(folder.path() / "m.json");
  CHECK(text.starts_with(R"({"format":"lodemill","version":2,"kind":"linear","model":{)"));
  CHECK(contains(text, R"("bias":0.30000000000000004)"));
  CHECK_ERROR("cannot write", lm::save(world(), model, folder.path() / "absent" / "m.json"));
}

TEST_CASE("a file that is not this kind of model is refused by name") {
  const Folder folder;
  const auto load = [&](const std::string& text) {
    return lm::load<lm::LinearModel>(folder.write("m.json", text));
  };
  const std::string start = R"({"format":"lodemill","version":)";
  CHECK_ERROR("m.json: not a model file", load("a,b\n1,2\n"));
  CHECK_ERROR("cut short", load(start + "1,"));
  CHECK_ERROR("not a lodemill model file", load("{}"));
  CHECK_ERROR("needs a newer lodemill", load(start + R"(99,"kind":"linear","model":{}})"));
  CHECK_ERROR("kind \"tree\"", load(start + R"(1,"kind":"tree","model":{}})"));
  CHECK_ERROR("damaged", load(start + R"(1,"kind":"linear","model":{}})"));
  CHECK_ERROR("nested too deeply", load(start + std::string(100'000, '[')));
  CHECK_ERROR("No such file", lm::load<lm::LinearModel>(folder.path() / "absent"));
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
