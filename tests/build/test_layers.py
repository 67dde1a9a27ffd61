"""The rules of docs/architecture.md on what may include and call what."""

import functools
import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).parents[2] / "include" / "lodemill"
LAYERS = [
    ["core"],
    ["kernels"],
    ["data"],
    ["parallel"],
    ["policy"],
    ["io"],
    ["training"],
    ["tree", "linear", "cluster", "bp", "som"],
    ["plot", "opencl", "onnx"],
    ["."],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
HEADERS = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.*"))


def layer_of(header):
    return header.parts[0] if len(header.parts) > 1 else "."


def code_of(header):
    return re.sub(r"//.*", "", (ROOT / header).read_text())


def text_of(header, compiled=False):
    """With `compiled`, what a program that links lodemill::compiled sees of it."""
    text = (ROOT / header).read_text()
    return (
        re.sub(r"(?s)#if(ndef | !defined.)LODEMILL_COMPILED.*?#endif", "", text)
        if compiled
        else text
    )


@functools.cache
def includes(header, compiled=False):
    names = re.findall(r'#.* ["<]lodemill/(.*)[">]', text_of(header, compiled))
    return [pathlib.Path(name) for name in names]


def reached_from(headers, compiled=False):
    reached = list(headers)
    for header in reached:
        reached += [other for other in includes(header, compiled) if other not in reached]
    return reached


class LayersTest(unittest.TestCase):
    def test_a_header_includes_only_its_own_folder_and_lower_layers(self):
        self.assertGreater(len(HEADERS), 50)
        for header in HEADERS:
            for other in includes(header):
                lower = LEVEL[layer_of(other)] < LEVEL[layer_of(header)]
                self.assertTrue(layer_of(other) == layer_of(header) or lower, f"{header}: {other}")

    def test_only_the_parallel_layer_calls_mpi(self):
        for header in HEADERS:
            if layer_of(header) != "parallel":
                self.assertNotRegex(code_of(header), r"MPI_|boost::mpi|mpi\.h|\.mpi\(\)", header)

    def test_models_need_no_mpi(self):
        models = [header for header in HEADERS if header.name == "model.hpp"]
        self.assertTrue(models)
        for header in reached_from(models):
            self.assertNotIn(layer_of(header), ["parallel", "policy"], header)

    def test_users_of_the_compiled_library_parse_no_heavy_dependency(self):
        for header in reached_from([pathlib.Path("lodemill.hpp")], compiled=True):
            heavy = r"#include.*(nlohmann|boost/mpi|interprocess|intrin|Eigen|_impl|\.inc)"
            self.assertNotRegex(text_of(header, compiled=True), heavy, header)

    def test_only_the_kernels_name_an_instruction_set(self):
        for header in HEADERS:
            if layer_of(header) != "kernels" and header.name != "intrinsics.hpp":
                self.assertNotRegex(code_of(header), r"\b_mm\d*_|__AVX|intrin\.h", header)

    def test_the_result_of_every_call_to_mpi_is_looked_at(self):
        for header in HEADERS:
            dropped = re.search(r"[;{})]\s*MPI_[A-Z][a-z_]+\(", code_of(header))
            self.assertIsNone(dropped, header)

    def test_only_one_header_depends_on_openmp(self):
        users = [header.name for header in HEADERS if re.search("_OPENMP|omp ", code_of(header))]
        self.assertEqual(users, ["thread_runtime.hpp"])
