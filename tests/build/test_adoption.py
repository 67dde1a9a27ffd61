"""The ways to get lodemill into a project, each tried in a folder outside the checkout."""

import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = os.environ["LODEMILL_BUILD"]


class Adoption(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        shutil.copytree(ROOT / "tests/build/consumer", self.folder / "consumer")

    def call(self, *words):
        done = subprocess.run(
            list(map(str, words)), cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def build(self, name, **settings):
        self.call(
            "cmake", "-S", "consumer", "-B", name, *(f"-D{k}={v}" for k, v in settings.items())
        )
        self.call("cmake", "--build", name, "--parallel", 2)

    def train(self, **settings):
        self.build("train", **settings)
        self.call("train/train")
        tree = json.loads((self.folder / "tree.json").read_text())
        self.assertGreater(len(tree["model"]["nodes"]), 20)

    def test_an_installed_copy_works_after_it_is_moved(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        self.train(CMAKE_PREFIX_PATH=prefix, WHOLE_LIBRARY="ON")
        self.assertIn("salary", self.call(prefix / "bin/lodemill", "show", "tree.json"))

    def test_a_makefile_links_the_compiled_library_and_its_flags_change_no_result(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        (found,) = prefix.rglob("pkgconfig")
        results = set()
        for flags in ("-O0", "-O3 -ffast-math -march=native"):
            make = ["make", "--always-make", "-C", "consumer", "gaps"]
            self.call("env", f"PKG_CONFIG_PATH={found}", f"CXXFLAGS={flags}", *make)
            results.add(self.call("consumer/gaps"))
        (result,) = results
        # The four classifiers and the clustering find the two groups; the map gives its units.
        self.assertEqual(result.count("0 1 " * 300), 5)

    def test_a_package_trains_and_its_models_need_no_mpi(self):
        self.call("cpack", "--config", f"{BUILD}/CPackConfig.cmake", "-B", self.folder, "-G", "TGZ")
        shutil.unpack_archive(next(self.folder.glob("lodemill-*.tar.gz")), self.folder / "unpacked")
        (prefix,) = (self.folder / "unpacked").iterdir()
        self.train(CMAKE_PREFIX_PATH=prefix, TARGET="compiled")
        without = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ("MPI", "Boost")}
        self.build("serve", CMAKE_PREFIX_PATH=prefix, COMPONENTS="models", **without)
        self.call("serve/serve")
        self.assertNotIn("mpi", self.call("ldd", "serve/serve"))

    def test_fetch_content_builds_none_of_our_programs(self):
        source = self.folder / "source"
        for name in ("cmake", "include", "src", "bindings", "examples", "tests", "benchmarks"):
            shutil.copytree(ROOT / name, source / name)
        for name in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(ROOT / name, source)
        git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for command in ("init -b main", "add .", "commit --no-gpg-sign -m Copy"):
            self.call(*git, *command.split())
        self.train(SOURCE=source.as_uri())
        objects = [path.name for path in (self.folder / "train").rglob("*.o")]
        self.assertEqual(objects, ["train.cpp.o"])
        # Building the library again would take minutes, so only the plan of that is checked.
        self.call(
            "cmake",
            "-S",
            "consumer",
            "-B",
            "plan",
            "-GNinja",
            f"-DSOURCE={source.as_uri()}",
            "-DTARGET=compiled",
        )
        self.assertRegex(
            self.call("ninja", "-C", "plan", "-t", "commands", "train"), r"-O2 .*src/tree\.cpp"
        )
