#include <string>

#include "support/reading.hpp"

TEST_CASE("libsvm as users save it gives the clean file's rows", "[mpi]") {
  const Reading read;
  const std::string clean = "2,0.5,5,0.001,1\n0,0,0,0,-1\n0,0,4,0,1\n";
  for (const char* text : {
           "1 0:2 1:0.5 2:5 3:0.001\n-1\n1 2:4\n",
           "+1 0:2 1:+.5 2:5. 3:1E-3\n-1\n1 2:4 3:1e-600",
           "1.0 qid:7 3:0.001 0:2 2:5 1:0.5\n-1 qid:7\n1 qid:8 2:4\n",
           "# about: this\n1 0:2 1:0.5 2:5 3:0.001 # a:b\n\n-1 #c\n#d\n1 2:4#e\n",
           "\xef\xbb\xbf"
           "1\t0:2  1:0.5 2:5 3:0.001 \r\n -1 \r\n1 2:4\r\n",
       }) {
    CAPTURE(text);
    CHECK(read(text) == clean);
  }
}

TEST_CASE("a bad libsvm row is an error with its line and cause", "[mpi]") {
  const Reading read;
  const std::string start = "1 1:1\n# note\n-1 2:1\n";
  CHECK_HAS("data:4: index 2 appears twice", read(start + "1 2:1 2:3\n"));
  CHECK_HAS("data:4: \"2:\" has no value", read(start + "1 2:\n"));
  CHECK_HAS("data:4: \"2:nan\": the value is not a finite number", read(start + "1 2:nan\n"));
  CHECK_HAS("data:1: \"2:1e999\": the value is not a finite number", read("1 2:1e999\n"));
  CHECK_HAS("data:1: \"1,2\" lists several labels", read("1,2 3:1\n"));
  CHECK_HAS("data:4: the row has no label", read(start + "1:2 3:1\n"));
  CHECK_HAS("data:4: \"3\" is not of the form", read(start + "1 3\n"));
  CHECK_HAS("data:4: \"99999999999:1\": an index is", read(start + "1 99999999999:1\n"));
  CHECK_HAS("has no columns to name", read(start, {.label = 2}));
}

TEST_CASE("libsvm rows need no label where none is wanted", "[mpi]") {
  const Reading read;
  CHECK(read("0:1 2:3\n1:2\n", {.labelled = false}) == "1,0,3\n0,2,0\n");
  CHECK_HAS("data:1: the row has no label", read("0:1 2:3\n1:2\n"));
  const auto schema = read.schema_of("1 0:1\n2 2:1\n");
  CHECK(read("0:1 2:3\n2 1:2\n", {}, &schema) == "1,0,3,\n0,2,0,2\n");
}
