// Tables as other programs and other countries write them.

#include <string>

#include "support/reading.hpp"

TEST_CASE("other tools' ways to write a table give the clean file's rows", "[mpi]") {
  const Reading read;
  const std::string clean = "size,colour,kind\n1.5,red,a\n-20,dark blue,b\n,red,a\n";
  for (const char* text : {
           "sep=;\nsize;colour;kind\n1,5;red;a\n-20;dark blue;b\n-nan;red;a\n",
           "'size','colour','kind'\n'1.5','red','a'\n'-20','dark blue','b'\n'','red','a'\n",
           "size,colour,kind\n1.5D+00,red,a\n-0.2d2,dark blue,b\nNone,red,a\n",
           "size colour kind\n1.5 red a\n-20 'dark blue' b\n<NA> red a\n",
           "size\tcolour\tkind\n1.5\tred\ta\n-20\tdark blue\tb\n\\N\tred\ta\n",
           "# made by hand\n# size colour kind\n# [mm] - -\n# ---- ---- ----\n1.5 red a\n-20 'dark "
           "blue' b\nNAN red a\n",
           "Id,size,colour,kind\n1,1.5,red,a\n2,-20,dark blue,b\n3,,red,a\n",
           "Unnamed: 0,size,colour,kind\n9,1.5,red,a\n2,-20,dark blue,b\n5,,red,a\n",
           "% note\n@RELATION t\n@attribute size NUMERIC\n@attribute 'colour' {red, 'dark blue'}\n"
           "@attribute kind {a,b}\n\n@data\n1.5,red,a\n% more\n-20,'dark blue',b\n?,red,a\n",
       }) {
    CAPTURE(text);
    CHECK(read(text) == clean);
  }
  CHECK(read("a b\n0,5 0,25\n1,5 1\n2,5 2,25\n", {.labelled = false}) ==
        "a,b\n0.5,0.25\n1.5,1\n2.5,2.25\n");
  CHECK(read("name,y\nroom 1,5\nroom 1,6\n") == "name,y\nroom 1,5\nroom 1,6\n");
  CHECK(read("town,y\n's-Hertogenbosch,a\n'O''Brien, P',b\n") ==
        "town,y\n\"'s-Hertogenbosch\",a\n\"O'Brien, P\",b\n");
  CHECK(read("x,y\n1.0-100,a\n") == "x,y\n1e-100,a\n");
  CHECK(read("x,y\n1,ca", {.encoding = "windows-1258"}) == "x,y\n1,ca\n");
  CHECK_HAS("column 1,", read("# made with seed 42\n1 2 3 4\n5 6 7 8\n"));
  CHECK(read("x,x,y\n1,2,a\n", {.ignore = {1}}) == "x,y\n2,a\n");
  const auto twins = read.schema_of("x,x,y\n1,2,a\n", {.ignore = {1}});
  CHECK(read("x,x,y\n3,4,a\n", {}, &twins) == "x,y\n4,a\n");
}

TEST_CASE("ordinary text is not taken for another tool's convention", "[mpi]") {
  const Reading read;
  CHECK(read("# Bx By y\n1 2 3\n4 5 6\n") == "Bx,By,y\n1,2,3\n4,5,6\n");
  CHECK(read("# x, z, y\n1 2 3\n4 5 6\n") == "x,z,y\n1,2,3\n4,5,6\n");
  CHECK(read("# of by y\n1 2 3\n4 5 6\n", {.label = "y"}) == "of,by,y\n1,2,3\n4,5,6\n");
  CHECK(read("Title\nt=0 t=1 y\n1 2 3\n4 5 6\n", {.header = true}) == "t=0,t=1,y\n1,2,3\n4,5,6\n");
  CHECK(read.schema_of("Room 1,1\nRoom 2,0\nRoom 1,0\n").classes.size() == 2);
  CHECK(read.schema_of("c,e,y\n't Zandt,Students',a\nUtrecht,x,b\n").columns[0].categories ==
        std::vector<std::string>{"'t Zandt", "Utrecht"});
  CHECK(read.schema_of("x,y\n1,'a'\n2,a\n").classes.size() == 2);
  CHECK(read.schema_of("COVID,y\n5,a\n6,b\n7,a\n").columns.size() == 1);
  CHECK(read("@relation t\n@attribute x real % size\n@attribute y {p,q} % class\n@data\n1,p\n") ==
        "x,y\n1,p\n");
}

TEST_CASE("ARFF declares what a column holds", "[mpi]") {
  const Reading read;
  const std::string start = "@relation t\n@attribute code {1,2,NA}\n@attribute y {p,q}\n@data\n";
  CHECK(read.schema_of(start + "2,p\nNA,q\n?,p\n1,q\n").columns[0].categories ==
        std::vector<std::string>{"1", "2", "NA"});
  CHECK_HAS("data:6: column \"y\": \"r\" is not one of the categories", read(start + "1,p\n2,r\n"));
  CHECK_HAS("data:5: this is a sparse ARFF file", read(start + "{0 1, 1 q}\n"));
  CHECK_HAS("data:2: an attribute needs", read("@relation t\n@attribute a relational\n@data\n1\n"));
}

TEST_CASE("a preamble is an error that says how many lines to skip", "[mpi]") {
  const Reading read;
  const std::string rows = "0.5 1 2\n1.5 2 3\n2.5 3 4\n3.5 4 5\n4.5 5 6\n5.5 6 7\n6.5 7 8\n";
  const std::string clean = read(rows);
  for (const auto& [preamble, lines] : std::vector<std::pair<std::string, Index>>{
           {"2 hexa\n", 1},
           {"% 7\n% 3\n% 9 1 1\n% Key a b\n", 4},
           {"7\nstep 100 of a run\n", 2},
           {"ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS pp pp\n0 10\n0 10\nITEM: ATOMS x y z\n", 6},
           {"TITLE = \"run\"\nVARIABLES = \"X\" \"Y\" \"P\"\nZONE I=7 F=POINT\n", 3}}) {
    CAPTURE(preamble);
    CHECK_HAS(lm::detail::concat("begin on line ", lines + 1,
                                 ", and if so, set the `skip` option to ", lines),
              read(preamble + rows));
    CHECK(read(preamble + rows, {.skip = lines}) == clean);
  }
  CHECK_HAS("data:9: column 1: \"x\"", read("2 hexa\n" + rows + "x 1 2\n", {.skip = 1}));
  CHECK(read("3 9\n1 1:2\n", {.skip = 1}) == "0,2,1\n");
  CHECK_HAS("no rows are left", read(rows, {.skip = 7}));
}

TEST_CASE("what means missing depends on the column, its quotes and the options", "[mpi]") {
  const Reading read;
  const std::string regions = "x,region,y\n1,\"NA\",\"NA\"\n\"NA\",NA,b\n2,None,b\n";
  CHECK(read(regions) == "x,region,y\n1,\"NA\",\"NA\"\n,,b\n2,None,b\n");
  const lm::ReadOptions marks{.missing_values = {{"-9999", "void"}}};
  CHECK(read("x,c,y\n-9999.0,NA,a\nvoid,void,b\n3,-9999,b\n", marks) ==
        "x,c,y\n,\"NA\",a\n,,b\n3,,b\n");
  CHECK(read("x,c,y\n-999,NA,a\nn/a,-999,b\n3,p,b\n", {.missing_values = {{"-999"}}}) ==
        "x,c,y\n,,a\n,,b\n3,p,b\n");
  const auto schema = read.schema_of("x,y\n1,a\n-9999,b\n", marks);
  CHECK(read("x,y\n-9.999e3,a\n", {}, &schema) == "x,y\n,a\n");
  CHECK_HAS("data:4: column \"y\": the label is missing", read("x,y\n1,0\n2,1\n3,-nan\n"));
  CHECK(read("x,y\n1,a\n2,\n", {.missing = lm::Missing::drop}) == "x,y\n1,a\n2,\n");
  const std::string late = "x,late,y\n" + repeat(1500, "1,None,a\n");
  CHECK(read.schema_of(late + "1,5,b\n").columns[1].categories.empty());
  CHECK(read.schema_of(late + "1,gas,b\n").columns[1].categories.size() == 2);
}

TEST_CASE("a file for a model may spell its names otherwise, where only one can be meant",
          "[mpi]") {
  const Reading read;
  const auto schema = read.schema_of("age,ok,y\n1,True,1\n2,False,2\n");
  CHECK(read("Y,OK,Age\n1.000000e+00,TRUE,5\n", {}, &schema) == "age,ok,y\n5,True,1\n");
  CHECK_HAS("needs a column \"age\"", read("Age,AGE,ok\n1,2,True\n", {}, &schema));
  const auto both = read.schema_of("t,T,y\n1,2,a\n");
  CHECK_HAS("needs a column \"t\"", read("T,y\n1,a\n", {}, &both));
}

TEST_CASE("names that a spreadsheet would run are written as text, and read back", "[mpi]") {
  const Reading read;
  const lm::Dataset data{lm::columns(std::vector{0.0, 1.0, 2.0, 3.0}),
                         std::vector{0, 1, 2, 3},
                         {.columns = {{"=1+1", {"'=x", "-", "-2+3", "@SUM(A1)"}}},
                          .classes = {{"+1", "+cmd", "-1", "-2,5"}}}};
  const std::string text = lm::csv_header(data) + lm::csv_rows(data);
  CHECK(text ==
        "\"'=1+1\",label\n\"''=x\",+1\n-,\"'+cmd\"\n\"'-2+3\",-1\n\"'@SUM(A1)\",\"-2,5\"\n");
  CHECK(read.schema_of(text, {.header = true}).columns == data.schema.columns);
  CHECK(read(text, {.header = true}) == text);
}
