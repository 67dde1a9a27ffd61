#include <string>

#include "support/reading.hpp"

TEST_CASE("CSV as users save it gives the clean file's rows", "[mpi]") {
  const Reading read;
  const std::string clean = "size,colour,kind\n1.5,red,a\n-20,dark blue,b\n,red,a\n";
  for (const char* text : {
           "size,colour,kind\n1.5,red,a\n-20,dark blue,b\n,red,a",
           "\xef\xbb\xbfsize,colour,kind\r\n1.5,red,a\r\n-20,dark blue,b\r\n?,red,a\r\n\r\n",
           "size,colour,kind\r1.5,red,a\r-20,dark blue,b\rNA,red,a\r",
           "size;colour;kind\n1,5;red;a\n-20;dark blue;b\nN/A;red;a\n",
           "size\tcolour\tkind\n1.5\tred\ta\n-2e1\tdark blue\tb\n\tred\ta\n",
           "size|colour|kind\n1.5|red|a\n-20|dark blue|b\nnull|red|a\n",
           "size  colour kind\n  1.5 red\ta \n-20 \"dark blue\" b\nNaN red a\n",
           " size , colour , kind \n +1.50 , red , a \n-20, \"dark blue\" ,b\n , red,a\n",
           "\"size\",\"colour\",\"kind\"\n\"1,5\",\"red\",\"a\"\n\"-20\",\"dark "
           "blue\",\"b\"\n\"\",red,a\n",
           "Survey of sizes\n\nsize,colour,kind\n1.5,red,a\n-20,dark blue,b\n,red,a\n",
           "Survey,,\n,,\nsize,colour,kind\n1.5,red,a\n,,\n-20,dark blue,b\n#N/A,red,a\n,,\n",
           "# it's a \"note\nsize,colour,kind\n1.5,red,a\n#7,red,b\n  # more\n-20,dark "
           "blue,b\n,red,a\n",
           "# size,colour,kind\n1.5,red,a\n-20,dark blue,b\n,red,a\n",
           "size,colour,kind,\n1.5,red,a,\n-20,dark blue,b,\n,red,a,\n",
           ",size,colour,kind\n0,1.5,red,a\n1,-20,dark blue,b\n2,,red,a\n",
       }) {
    CAPTURE(text);
    CHECK(read(text) == clean);
  }
  CHECK(read("1.5,red,a\n2,red,b\n") == "column 1,column 2,column 3\n1.5,red,a\n2,red,b\n");
  CHECK(read("a,b,y\n\"1\",5,6,u\n\"2\",7,8,v\n\"3\",7,8,v\n") == "a,b,y\n5,6,u\n7,8,v\n7,8,v\n");
  CHECK(read("# a b y\n1 2 0\n3 4 1\n") == "a,b,y\n1,2,0\n3,4,1\n");
  CHECK(read("g,y\nx|z,a\nz|w,b\nz|x,b\n") == "g,y\nx|z,a\nz|w,b\nz|x,b\n");
  CHECK(read("3,a;b,a\n4,c;d,a\n") == "column 1,column 2,column 3\n3,\"a;b\",a\n4,\"c;d\",a\n");
  CHECK(read("1,5;2,5\n3,5;4,5\n") == "column 1,column 2\n1.5,\"2,5\"\n3.5,\"4,5\"\n");
  CHECK(read("c y\nred a\n#ff0000 b\n") == "c,y\nred,a\n\"#ff0000\",b\n");
  CHECK(read("0,1,2,y\n.5,1,2,a\n") == "0,1,2,y\n0.5,1,2,a\n");
  CHECK(read("c,y\n#ff0000,a\nred,b\n#123456,a\n") == "c,y\n\"#ff0000\",a\nred,b\n\"#123456\",a\n");
  CHECK(read("x,y\n16777216,1\n16777217,+1.0\n") == "x,y\n16777216,1\n16777217,1\n");
}

TEST_CASE("a quote may be open where a rank's part begins", "[mpi]") {
  const Reading read;
  const std::string text =
      "x,note,y\n1,\"a,\"\"b\"\"\n\n2,c,d\n# e\",a\n3,\"\"\"\n\"\"\",b\n4,\"f\ng\",a\n";
  // Line ends at the end of the file move each boundary through all of the rows.
  for (Index padding = 0; padding < 3 * std::ssize(text); padding += 2)
    CHECK(read(text + std::string(padding, '\n')) == text);
  CHECK(read("x,n,y\r\n1,\"a\r\nb\",a\r\n2,5\" nail,b\r\n") ==
        "x,n,y\n1,\"a\nb\",a\n2,\"5\"\" nail\",b\n");
  CHECK_HAS("data:10: column \"x\": \"z\"", read(text + "z,h,a\n"));
}

TEST_CASE("a bad CSV row is an error with its line and cause", "[mpi]") {
  const Reading read;
  const std::string start = "age,job,y\n30,cook,a\n\n# note\n41,clerk,b\n52,cook,a\n";
  CHECK_HAS("data:7: column \"age\": \"3O\" is not a number",
            read(start + "3O,cook,a\nx,cook,b\n"));
  CHECK_HAS("data:7: column \"y\": the label is missing", read(start + "3,cook,?\n"));
  CHECK_HAS("data:7: the row has 2 fields, where 3", read(start + "3,cook\n"));
  CHECK_HAS("data:7: the row has 4 fields, where 3", read(start + "3,cook,a,b\n"));
  CHECK_HAS("data:7: a quoted field is not closed", read(start + "3,\"cook,a\n4,cook,b\n"));
  CHECK_HAS("data:7: the text is not UTF-8; name its encoding in the `encoding`",
            read(start + "3,caf\xe9,a\n"));
  CHECK_HAS("data:7: the header is repeated", read(start + start));
  CHECK_HAS("data:7: column \"age\": \"1e999\"", read(start + "1e999,cook,a\n"));
  CHECK_HAS("thousands separator", read(start + "\"1,234\",cook,a\n"));
  CHECK_HAS("data:2: column \"price\": \"$5\" is not a plain", read("price,y\n$5,a\n$6,b\n"));
  CHECK_HAS("data:1: cannot tell whether \"3O,1,2,a\"", read("3O,1,2,a\n4,1,2,a\n5,1,2,b\n"));
  CHECK_HAS("`header` option", read("450,550,650,class\n4,1,2,0\n5,1,2,1\n"));
  CHECK_HAS("data:7: column \"age\": \"#####\"", read(start + "#####,cook,a\n"));
  CHECK_HAS("data:42: the header is repeated",
            read(repeat(2, "c,y\n" + repeat(20, "red,a\nblue,b\n"))));
  CHECK_HAS("thousands separator", read("price;y\n950;a\n1.200;b\n"));
  CHECK_HAS("data:1: the row has 1 field, where 3 are expected; the table seems to begin on line 2",
            read("Title\n1,2,a\n3,4,b\n5,6,a\n"));
  std::string gaps = "x,y\n";
  for (int row = 0; row < 10; ++row) gaps += ".,a\n.,b\n" + std::to_string(row) + ",a\n";
  CHECK_HAS("data:2: column \"x\": \".\" is not a number", read(gaps));
  CHECK_HAS("`header` option", read("name,2019,2020,y\n" + repeat(30, "ann,1,2,a\nbob,3,4,b\n")));
  CHECK_HAS("both named \"x\"", read("x,x,y\n1,2,a\n"));
}

TEST_CASE("what a column holds is judged on all of it", "[mpi]") {
  const Reading read;
  const std::string blank_head = "x,late,y\n" + repeat(1500, "1,,a\n");
  CHECK(read.schema_of(blank_head + "1,5,b\n").columns[1].categories.empty());
  CHECK(read.schema_of(blank_head + "1,p,b\n1,5,b\n1,q,b\n").columns[1].categories ==
        std::vector<std::string>{"5", "p", "q"});
  CHECK_HAS("data:1503: column \"late\": \"x\" is not a number",
            read(blank_head + "1,5,b\n1,x,b\n1,6,b\n"));

  std::string named = "id,x,y\n";
  for (int row = 0; row < 60; ++row) named += "c" + std::to_string(row) + ",1,a\n";
  CHECK_HAS(
      "column \"id\" has 60 different words in 60 rows, like an identifier; leave it out with the "
      "`ignore`",
      read(named));
  CHECK_HAS("x,y\n1,a\n", read(named, {.ignore = {"id"}}));
}

TEST_CASE("options choose the columns, by name or number", "[mpi]") {
  const Reading read;
  const std::string text = "y,a,b,c\nu,1,2,3\nv,4,5,6\n";
  CHECK(read(text, {.label = "y", .ignore = {3}}) == "a,c,y\n1,3,u\n4,6,v\n");
  CHECK(read(text, {.label = "1", .columns = {"b"}}) == "b,y\n2,u\n5,v\n");
  CHECK(read(text, {.labelled = false}) == text);
  CHECK(read("1:2\n3:4\n", {.header = true, .delimiter = ':'}) == "1,2\n3,4\n");
  CHECK(read("x,y\ncaf\xe9,a\n", {.encoding = "latin1"}) == "x,y\ncaf\u00e9,a\n");
  CHECK(read({"\xff\xfex\0,\0y\0\n\0"
              "1\0,\0a\0",
              16},
             {.encoding = "UTF-16"}) == "x,y\n1,a\n");
  CHECK(read.schema_of(text, {.label = 1, .categorical = {"a"}}).columns[0].categories.size() == 2);
  CHECK_HAS("no column \"z\"; the header has \"y\", \"a\"", read(text, {.label = "z"}));
  CHECK_HAS("numbered from 1 to 4", read(text, {.label = 0}));
  CHECK_HAS("unknown", read(text, {.encoding = "klingon"}));
}

TEST_CASE("a file for a model is matched to its schema", "[mpi]") {
  const Reading read;
  const auto schema =
      read.schema_of("id,y,size,colour\n7,a,1,red\n8,b,2,blue\n", {.label = "y", .ignore = {"id"}});
  CHECK(read("colour,extra,y,size\nblue,x,b,3\ngreen,x,c,4\nred,x,,5\n", {}, &schema) ==
        "size,colour,y\n3,blue,b\n4,,c\n5,red,\n");
  CHECK(read("colour,size\nblue,3\n", {}, &schema) == "size,colour,y\n3,blue\n");
  CHECK(read("9,b,3,blue\n", {}, &schema) == "size,colour,y\n3,blue,b\n");
  CHECK(read("9,3,blue\n", {}, &schema) == "size,colour,y\n3,blue\n");
  CHECK_HAS("the model needs a column \"size\"", read("colour,weight\nblue,3\n", {}, &schema));
}

TEST_CASE("the number of blocks is bounded, and they still hold every row") {
  const Folder folder;
  std::string text = "x,y\n";
  for (Index row = 0; row < 100'000; ++row) text += "1,2\n";
  lm::detail::RowFile rows{alone(), folder.write("a.csv", text),
                           lm::detail::open_loader<lm::Mapped>, nullptr};
  rows.scan(alone(), 1);
  CHECK(rows.own_blocks().size() <= 65'536);
  CHECK(lm::detail::parse_blocks({}, 1, rows, rows.own_blocks(), nullptr).rows() == 100'000);
}
