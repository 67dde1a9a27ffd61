"""Compilers and flags that users have, other than those of this build."""

import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

INCLUDES = [f"-I{folder}" for folder in os.environ["LODEMILL_INCLUDES"].split(":")]
CXX = os.environ["CXX"]
CLANG = shutil.which("clang++-16") or shutil.which("clang++")
MODEL = "#include <lodemill/data/features.hpp>\n"

THREADS = """#include <lodemill/core/detail/team.hpp>
#include <lodemill/core/threads.hpp>
int NAME() {
  std::atomic<int> arrived = 0;
  lodemill::parallel_for(2, 2, [&](lodemill::Index, int) {
    ++arrived;
    for (int i = 0; i < 5000 && arrived < 2; ++i) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    if (arrived < 2) std::abort();
  });
  return lodemill::detail::Team{2}.size();
}
"""

LANES = """#include <lodemill/kernels/detail/simd.hpp>
int main() {
  using S = lodemill::detail::baseline::Simd<float>;
  S::Vector rising;
  for (int i = 0; i < S::lanes; ++i) rising[i] = static_cast<float>(i + 1);
  const auto shifted = S::shift_in(-rising, rising);
  return !(S::sum(rising) == S::lanes * (S::lanes + 1) / 2 && S::least(rising) == 1 &&
           shifted[0] == -S::lanes && shifted[S::lanes - 1] == S::lanes - 1);
}
"""


class CompilersTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def call(self, *words, text=None, works=True):
        done = subprocess.run(words, cwd=self.folder, input=text, capture_output=True, text=True)
        self.assertEqual(done.returncode == 0, works, done.stderr)
        return done.stderr

    def compile(self, compiler, text, *flags, works=True):
        call = [compiler, "-std=c++20", *INCLUDES, *flags, "-xc++", "-"]
        return self.call(*call, text=text, works=works)

    def test_fast_math_is_one_error_that_names_the_cure(self):
        for flag in ["-ffast-math", "-Ofast", "-ffinite-math-only"]:
            message = self.compile(CXX, MODEL, flag, "-fsyntax-only", works=False)
            self.assertEqual(message.count("error: "), 1, message)
            self.assertIn("-fno-fast-math", message)
            self.compile(CXX, MODEL, flag, "-fno-fast-math", "-fsyntax-only")

    @unittest.skipUnless(CLANG, "needs clang")
    def test_so_is_a_compiler_that_assumes_no_nans_without_saying_so(self):
        message = self.compile(CLANG, MODEL, "-O2", "-fno-honor-nans", "-c", works=False)
        self.assertIn("-fp-model=precise", message)
        self.compile(CLANG, MODEL, "-O2", "-c")

    def test_a_unit_without_openmp_does_not_take_the_threads_away(self):
        self.compile(CXX, THREADS.replace("NAME", "plain"), "-c", "-o", "plain.o")
        main = THREADS.replace("NAME", "team") + "int main() { return team() - 2; }"
        self.compile(CXX, main, "-fopenmp", "-c", "-o", "main.o")
        self.call(CXX, "-fopenmp", "plain.o", "main.o")
        self.call("./a.out")

    @unittest.skipUnless(shutil.which("g++-11"), "needs g++-11")
    def test_gcc_11_compiles_every_method(self):
        methods = '#include "support/methods.hpp"\n'
        self.compile("g++-11", methods, "-fopenmp", "-march=native", "-fsyntax-only")
        self.compile("g++-11", LANES, "-O2", "-march=native")
        self.call("./a.out")
