import bz2
import gzip
import lzma

from support import ProgramTest

ROWS = "size,kind\n" + "1,small one\n9,large\n" * 20


class ProgramConventionsTest(ProgramTest):
    def test_predict_gives_labels_as_spelled_in_order(self):
        self.write("a.csv", ROWS)
        self.write("b.csv", "other,size\nx,8\nx,2\nx,9\n")
        self.run_program("tree", "a.csv", "--model", "m.json")
        for ranks in [None, 3]:
            lines, _ = self.run_program("predict", "m.json", "b.csv", ranks=ranks)
            self.assertEqual(lines, "large\nsmall one\nlarge\n")
        self.run_program("predict", "m.json", "b.csv", "--probabilities", "--output", "p.txt")
        label, large, small = self.read("p.txt").splitlines()[0].split("\t")
        self.assertEqual(label, "large")
        self.assertAlmostEqual(float(large), 20.5 / 21)
        self.assertAlmostEqual(float(small), 0.5 / 21)
        self.assertEqual(self.summary("predict", "m.json", "a.csv")["test_accuracy"], 1)

    def test_what_does_not_fit_the_model_is_said(self):
        self.write("a.csv", "zip,ok,y\n" + "1001,True,a\n1002,False,b\n" * 20)
        self.write("b.csv", "zip,ok,y\n1001.0,Maybe,a\n,,\n# 1002,False,b\n1002.0,False,b.\n")
        call = ["tree", "a.csv", "--categorical", "zip", "--test", "b.csv", "--output", "p.txt"]
        text, _ = self.run_program(*call, ranks=2)
        self.assertEqual(self.read("p.txt"), "a\nb\n")
        for words in [
            'such as "Maybe"',
            'such as "b."',
            "passed over, the first on line 3",
            "comments, the first on line 4",
        ]:
            self.assertEqual(text.count(words), 1, text)

    def test_a_libsvm_test_file_may_be_narrower_or_wider(self):
        self.write("a", "+1 2:1 5:1\n-1 2:1\n" * 20)
        self.write("b", "-1 1:1\n1 5:1 900:1\n")
        self.assertEqual(
            self.summary("tree", "a", "--test", "b", "--output", "p")["test_accuracy"], 1
        )
        self.assertEqual(self.read("p"), "-1\n+1\n")

    def test_pipes_and_compressed_files_give_the_plain_model(self):
        self.write("a.csv", ROWS)
        self.run_program("tree", "a.csv", "--model", "plain.json")
        for module in [gzip, bz2, lzma]:
            packed = module.compress(ROWS.encode())
            self.write("packed", packed)
            self.run_program("tree", "packed", "--model", "m.json", ranks=2)
            self.assertEqual(self.read("m.json"), self.read("plain.json"))
            self.write("cut", packed[:-12])
            self.assertIn("cut short", self.error("tree", "cut"))
        self.run_program(
            "tree", "/dev/stdin", "--output", "p.txt", stdin=gzip.compress(ROWS.encode())
        )
        self.assertEqual(self.read("p.txt"), "small one\nlarge\n" * 20)

    def test_generated_files_do_not_depend_on_the_ranks(self):
        call = ["generate", "agrawal", "--rows", 70000, "--function", 2, "--attributes", 12]
        self.run_program(*call, "--output", "alone.csv")
        self.run_program(*call, "--output", "together.csv", ranks=3)
        self.assertEqual(self.read("alone.csv"), self.read("together.csv"))
        self.assertEqual(len(self.read("alone.csv").splitlines()), 70001)

    def test_an_error_is_printed_once_in_the_words_of_the_command_line(self):
        self.write("a.csv", ROWS + "3O,large\n")
        message = self.error("tree", "a.csv", ranks=3)
        self.assertEqual(message.count('lodemill: a.csv:42: column "size": "3O"'), 1)
        self.assertIn("--categorical", message)

    def test_a_wrong_call_has_status_2(self):
        self.write("a.csv", ROWS)
        for call in [
            "",
            "tree",
            "grow a.csv",
            "tree a.csv --min-leaf 0",
            "tree a.csv --max-depth x",
            "tree a.csv --table local",
            "generate agrawal --function 99 --output b",
        ]:
            self.assertTrue(self.error(*call.split(), status=2).startswith("lodemill: "))
        self.assertEqual(self.error("tree", status=2, ranks=2).count("lodemill: "), 1)

    def test_outputs_are_checked_before_training(self):
        self.write("a.csv", ROWS + "broken\n")
        self.assertIn("cannot write", self.error("tree", "a.csv", "--model", "absent/m.json"))
        self.assertIn("also reads", self.error("tree", "a.csv", "--output", "./a.csv"))
        self.assertIn("b.csv: No such file", self.error("tree", "a.csv", "--test", "b.csv"))
        self.assertEqual(self.read("a.csv"), ROWS + "broken\n")
