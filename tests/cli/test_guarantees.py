"""What docs/guarantees.md promises of every command, on real files and under real limits."""

import contextlib
import json
import os
import pathlib
import random
import resource
import signal
import subprocess
import time
import xml.dom.minidom

from support import ProgramTest

COMMANDS = {
    "tree": [],
    "svm": [],
    "sgd": ["--epochs", 3],
    "cluster": [],
    "bp": ["--epochs", 2, "--hidden", 4],
    "som": ["--epochs", 2],
}
draw = random.Random(1).randint
ROWS = [
    (f"{draw(0, 40) + i % 2 * 50}.5", str(draw(0, 99)), ["no", "yes"][i % 2]) for i in range(120)
]


def table(rows=ROWS, header=("a", "b", "y"), between=",", ending="\n", cell="{}"):
    return "".join(between.join(map(cell.format, row)) + ending for row in [header, *rows])


def limit(kind, size):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (size, size))

    return {
        "preexec_fn": apply,
        "restore_signals": False,
        "env": {**os.environ, "OMP_NUM_THREADS": "2"},
    }


class FilesTest(ProgramTest):
    def call(self, command, text, *more, label="y"):
        self.write("data", text)
        return [command, "data", "--label", label, *COMMANDS[command], *more]

    def model(self, command, text, *more, **how):
        self.run_program(*self.call(command, text, *more, **how), "--model", "m.json")
        return self.read("m.json")

    def test_a_table_as_users_save_it_gives_the_clean_model(self):
        variants = [
            "\ufeff" + table(between="\t", ending="\r\n").rstrip(),
            "Results\n\n" + table(between=";").replace(".", ","),
            "# note\n" + table(cell=' "{}" ', ending="\n\n"),
            table(between="   "),
        ]
        for command in COMMANDS:
            clean = self.model(command, table())
            for text in variants:
                self.assertEqual(self.model(command, text), clean, command)
            self.assertEqual(
                self.model(command, table().encode("utf-16"), "--encoding", "UTF-16"), clean
            )
            self.write("turned", table([(b, "x", a) for a, b, _ in ROWS], ("b", "more", "a")))
            self.assertEqual(
                *(
                    self.run_program("predict", "m.json", name, *more)[0]
                    for name, more in [("turned", []), ("data", ["--encoding", "UTF-16"])]
                )
            )

    def test_libsvm_as_users_save_it_gives_the_clean_model(self):
        clean = "".join(f"{i % 2} 0:{a} 2:{b}\n" for i, (a, b, _) in enumerate(ROWS))
        saved = "".join(
            f"{i % 2}\tqid:1  2:+{b}. 0:{a}e0 # c\r\n\n" for i, (a, b, _) in enumerate(ROWS)
        )
        self.write("other", "1 2:1\n0 0:3 9:1\n0\n")
        for command in COMMANDS:
            self.assertEqual(
                *(self.model(command, text, label=1) for text in (clean, "\ufeff" + saved))
            )
            self.assertEqual(
                len(self.run_program("predict", "m.json", "other")[0].split()), 3, command
            )
            for pair in ["2:1 2:3", "2:", "2:nan", "2:1e999"]:
                self.assertIn(
                    "data:121: ", self.error(*self.call(command, f"{clean}1 {pair}\n", label=1))
                )

    def test_a_bad_file_gets_its_cause(self):
        identifiers = table([(f"id{i}", b, y) for i, (_, b, y) in enumerate(ROWS)])
        cases = [
            (table() + "3O,1,no\n", 'data:122: column "a": "3O"'),
            (table() + "1,2\n", "data:122: the row has 2 fields"),
            (table() + "1,2,no,4\n", "data:122: the row has 4 fields"),
            (table() + "1,2,\n", 'data:122: column "y": the label is missing'),
            (table().replace("no", "né").encode("latin-1"), "--encoding"),
            (identifiers, "--ignore"),
            ("", "empty"),
            ("a,b,y\n", "no rows"),
            (bytes(range(256)), "binary"),
        ]
        for command in COMMANDS:
            for text, words in cases:
                self.assertIn(words, self.error(*self.call(command, text)), command)
            self.assertIn("a folder", self.error(command, "."))
            gap = self.call(command, table() + "NA,1,no\n")
            if command not in ("tree", "som"):
                self.assertRegex(self.error(*gap), 'data:122: column "a".*--missing')
                gap += ["--missing", "mean"]
            self.assertEqual(self.summary(*gap)["rows"], 121)
            if command not in ("cluster", "som"):
                self.assertIn("only one class", self.error(*self.call(command, table(ROWS[::2]))))

    def test_names_from_the_data_stay_text(self):
        name = '</text><x y="\\'
        text = table([(a, b, y + name) for a, b, y in ROWS], (name, "b", "y"), cell="{}").replace(
            name, name.replace('"', '""')
        )
        text = "".join(
            ",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines()
        )
        for command in COMMANDS:
            model = json.loads(self.model(command, text, "--plot", "p.svg"))["model"]
            self.assertEqual(model["schema"]["columns"][0]["name"], name)
            self.run_program("show", "m.json", "--plot", "q.svg")
            for picture in ("p.svg", "q.svg"):
                self.assertEqual(
                    xml.dom.minidom.parseString(self.read(picture)).getElementsByTagName("x"), []
                )

    def test_a_damaged_model_is_refused_by_name(self):
        for command in COMMANDS:
            text = self.model(command, table())
            for damaged, words in [
                (text[:-20], "cut short"),
                (text.replace('"version":2', '"version":3'), "newer lodemill"),
                (text.replace('"width":2', '"width":3'), "damaged"),
                (text.replace('"kind":"', '"kind":"other'), "kind"),
                ("{" + '"a":' + "[" * 100_000, "nested"),
            ]:
                self.write("bad.json", damaged)
                self.assertRegex(self.error("predict", "bad.json", "data"), f"bad.json: .*{words}")

    def test_outputs_are_refused_early_and_a_full_disk_keeps_the_old_file(self):
        for command in COMMANDS:
            broken = self.call(command, table() + "broken\n")
            self.assertIn("cannot write", self.error(*broken, "--model", "absent/m.json"))
            self.assertIn("cannot write", self.error(*broken, "--model", "m" * 300))
            self.assertIn("also reads", self.error(*broken, "--plot", "./data"))
            self.write("old.json", "old")
            call = self.call(command, table(), "--model", "old.json")
            self.assertIn(
                "cannot write old.json", self.error(*call, **limit(resource.RLIMIT_FSIZE, 100))
            )
            self.assertEqual(self.read("old.json"), "old")
            self.assertEqual(sorted(os.listdir(self.folder)), ["data", "old.json"])

    def test_input_past_a_limit_is_refused_in_a_gigabyte(self):
        capped = limit(resource.RLIMIT_AS, 1 << 30)
        many = range(1_100_000)
        for command in COMMANDS:
            for text, label, words in [
                ("a,b,y\n1,2," + "x" * (65 << 20), "y", "64 MiB"),
                ("1 1:1\n0 67108864:1\n", 1, "67108863"),
                ("a,y\n" + "".join(f"{i % 2},c{i}\n" for i in many[:70_000]), "y", "65535"),
            ]:
                self.assertIn(
                    words, self.error(*self.call(command, text, label=label), **capped), command
                )
        categories = "a,y\n" + "".join(f"c{i},{i % 2}\n" * 2 for i in many)
        self.assertIn("1048576", self.error(*self.call("tree", categories), **capped))
        self.assertIn(
            "--level", self.error(*self.call("cluster", table(), "--level", 24), **capped)
        )
        self.assertIn("32768", self.error(*self.call("som", table(), "--map", "40000x2"), status=2))
        self.assertIn("GB", self.error(*self.call("som", table(), "--map", "9000x9000"), **capped))
        for command, words in [("som", "GB"), ("bp", "GB"), ("cluster", "200")]:
            self.assertIn(
                words, self.error(*self.call(command, "1 1:1\n0 60000000:1\n", label=1), **capped)
            )


class LongJobsTest(ProgramTest):
    def start(self, *arguments):
        process = subprocess.Popen(
            [os.environ["LODEMILL"], *map(str, arguments)],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_killed_run_resumes_on_other_ranks(self):
        self.run_program(
            "generate", "blobs", "--rows", 20_000, "--dimensions", 4, "--output", "a.csv"
        )
        for command, more in [
            ("som", ["--epochs", 100]),
            ("bp", ["--epochs", 10, "--batch", 500, "--precision", "float64"]),
            ("sgd", ["--epochs", 20, "--batch", 500]),
        ]:
            call = [command, "a.csv", "--label", "label", *more, "--model", "m.json"]
            self.run_program(*call)
            unbroken = json.loads(
                self.read("m.json"), parse_float=lambda text: round(float(text), 5)
            )
            call += ["--checkpoint", command, "--resume"]
            process = self.start(*call)
            while not (self.folder / command).exists():
                self.assertIn(process.poll(), (None, 0))
                time.sleep(0.001)
            process.kill()
            self.assertIn("resumed after epoch", self.run_program(*call, ranks=3)[0])
            self.assertEqual(
                json.loads(self.read("m.json"), parse_float=lambda text: round(float(text), 5)),
                unbroken,
            )

    def test_a_memory_limit_holds_for_sparse_rows(self):
        self.run_program(
            "generate",
            "sparse",
            "--rows",
            200_000,
            "--features",
            60,
            "--density",
            0.8,
            "--output",
            "a.svm",
        )
        limited = self.summary(
            "tree", "a.svm", "--max-depth", 1, "--memory-limit", "32M", "--scratch", "."
        )
        self.assertLess(limited["peak_memory_mb"], 64)

    def test_a_memory_limit_holds_for_many_short_columns(self):
        self.run_program(
            "generate", "agrawal", "--rows", 7000, "--attributes", 1000, "--output", "a.csv"
        )
        call = ["tree", "a.csv", "--max-depth", 3, "--model"]
        free = self.summary(*call, "free.json")
        limited = self.summary(*call, "limited.json", "--memory-limit", "32M", "--scratch", ".")
        self.assertEqual(self.read("limited.json"), self.read("free.json"))
        self.assertLess(limited["peak_memory_mb"], 64)
        self.assertGreater(free["peak_memory_mb"], 100)

    def test_a_kill_during_a_checkpoint_leaves_the_last_one_and_no_draft(self):
        self.write("a.csv", table())
        call = [
            "bp",
            "a.csv",
            "--hidden",
            "1500,1500",
            "--epochs",
            2,
            "--checkpoint",
            "state",
            "--resume",
        ]
        process = self.start(*call)
        while not (self.folder / "state").exists():
            self.assertIn(process.poll(), (None, 0))
        files = pathlib.Path(f"/proc/{process.pid}/fd")
        with contextlib.suppress(OSError):
            while process.poll() is None and not any(
                "#" in os.readlink(f) for f in files.iterdir()
            ):
                pass
        process.kill()
        process.wait()
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.csv", "state"])
        self.assertIn("resumed after epoch", self.run_program(*call)[0])

    def test_a_large_model_in_little_memory_is_saved_and_a_huge_outline_is_an_error(self):
        capped = limit(resource.RLIMIT_AS, 1 << 30)
        self.write("a.csv", table())
        call = [
            "bp",
            "a.csv",
            "--hidden",
            "4000,4000",
            "--epochs",
            1,
            "--batch",
            "full",
            "--threads",
            1,
        ]
        self.run_program(*call, "--checkpoint", "state", "--model", "m.json", **capped)
        self.run_program("predict", "m.json", "a.csv", **capped)
        self.write("m.json", '{"model":[' + '"",' * 33_000_000 + "0]}")
        self.assertIn("out of memory", self.error("predict", "m.json", "a.csv", **capped))

    def test_a_tree_under_a_memory_limit_is_the_same_and_leaves_nothing(self):
        self.run_program("generate", "agrawal", "--rows", 1_500_000, "--output", "a.csv")
        (self.folder / "scratch").mkdir()
        call = ["tree", "a.csv", "--max-depth", 8, "--threads", 2, "--model"]
        free = self.summary(*call, "free.json")
        call += ["limited.json", "--memory-limit", "48M", "--scratch", "scratch"]
        small_heap = limit(resource.RLIMIT_DATA, 128 << 20)
        self.assertIn("memory", self.error(*call[:8], **small_heap))
        limited = self.summary(*call, **small_heap)
        self.assertEqual(self.read("limited.json"), self.read("free.json"))
        self.assertLess(limited["peak_memory_mb"], free["peak_memory_mb"] / 2)
        self.assertGreater(limited["scratch_bytes"], 1_500_000 * 9 * 16)
        self.assertIn(
            "the scratch folder", self.error(*call, **limit(resource.RLIMIT_FSIZE, 1 << 20))
        )
        process = self.start(*call)
        while "scratch/" not in pathlib.Path(f"/proc/{process.pid}/maps").read_text():
            self.assertIsNone(process.poll())
        process.kill()
        process.wait()
        self.assertEqual(os.listdir(self.folder / "scratch"), [])
