#include <sys/stat.h>

#include <string>
#include <thread>
#include <vector>

#include "support/reading.hpp"

TEST_CASE("every loader gives the rows at given numbers", "[mpi]") {
  using lm::detail::open_loader;
  const auto context = world(2);
  const Folder folder;
  std::string text = "x,note,y\n";
  const auto row = [](Index i) {
    return std::to_string(i) + (i % 3 == 0 ? ",\"a\nb\",u" : ",c,v");
  };
  for (Index i = 0; i < 100; ++i) text += row(i) + (i % 7 == 0 ? "\r\n# note\n\n" : "\n");
  const lm::File file{folder.write("data.csv", text)};
  const std::vector<Index> numbers = {0, 1, 7, 7, 8, 42, 98, 99};
  for (const auto open :
       {open_loader<lm::Stream>, open_loader<lm::Indexed>, open_loader<lm::Mapped>}) {
    lm::detail::RowFile rows{context, file, open};
    rows.scan(context, 64);
    rows.index(context);
    rows.replicate_offsets(context.ranks());
    std::size_t seen = 0;
    rows.rows_at(numbers, [&](Index place, std::string_view found) {
      seen += std::size_t{found == row(numbers[place])};
    });
    CHECK(seen == numbers.size());
  }
}

TEST_CASE("a file that holds no rows gets a message that says why", "[mpi]") {
  const Reading read;
  CHECK(read("") == "data: the file is empty");
  CHECK(read("# only this\n\n") == "data: the file has no rows");
  CHECK(read("x,y\n") == "data: a header, but no rows");
  CHECK_HAS("binary file", read({"\x7f"
                                 "ELF\0\0\1",
                                 7}));
  CHECK_HAS("UTF-16", read({"\xff\xfex\0", 4}));
  CHECK_HAS("compressed (zip)", read("PK\x03\x04 and so on"));
  CHECK_HAS("gzip", read("\x1f\x8b\x08 and not much more"));
  const Folder folder;
  CHECK_ERROR("is a folder", lm::read(world(), folder.path()));
  CHECK_ERROR("absent.csv: No such file", lm::read(world(), folder.path() / "absent.csv"));
}

TEST_CASE("a pipe is read once, for all ranks, and a spooled one many times", "[mpi]") {
  const auto context = world();
  const Folder folder;
  const auto path = folder.path() / "pipe";
  std::jthread writer;
  if (context.rank() == 0) {
    REQUIRE(mkfifo(path.c_str(), 0600) == 0);
    writer = std::jthread{[&] { std::ofstream{path} << "x,y\n" << repeat(300'000, "1,a\n2,b\n"); }};
  }
  const auto file = lm::spool(context, path);
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), lm::read<lm::Stream>(context, file).rows()) ==
        600'000);
  CHECK(lm::all_reduce<lm::Sum>(context.ranks(), lm::read(context, file).rows()) == 600'000);
}

TEST_CASE("batches cover a file in order", "[mpi]") {
  const auto context = world();
  const Folder folder;
  std::string text = "x,y\n";
  for (Index i = 0; i < 1'000'000; ++i) text += std::to_string(i) + ",a\n";
  const lm::Schema schema{.columns = {{"x"}}, .width = 1};
  Index next = 0;
  lm::for_each_batch(context, folder.write("data.csv", text), schema,
                     [&](const lm::Dataset& batch) {
                       std::array before{batch.rows()};
                       lm::exclusive_scan<lm::Sum>(context.ranks(), before);
                       if (batch.rows() > 0)
                         CHECK(batch.x(0, 0) == static_cast<double>(next + before[0]));
                       CHECK(batch.rows() < 500'000);
                       next += lm::all_reduce<lm::Sum>(context.ranks(), batch.rows());
                     });
  CHECK(next == 1'000'000);
}
