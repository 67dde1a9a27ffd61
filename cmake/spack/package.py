"""A Spack recipe. It has not been tried.

Copy it to packages/lodemill in a Spack repository, and run `spack dev-build lodemill@main` in a checkout.
"""

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Lodemill(CMakePackage):
    """Classical machine learning inside MPI programs."""

    has_code = False
    license("BSL-1.0")
    version("main")

    variant("fortran", default=True, description="Build the Fortran module")
    variant("hdf5", default=True, description="Read HDF5 and NetCDF-4")
    variant("openmp", default=True, description="Use threads")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("cli11", type="build")
    depends_on("mpi")
    depends_on("boost@1.74: +mpi +serialization")
    depends_on("eigen@3.4:")
    depends_on("nlohmann-json@3.10:")
    depends_on("iconv")
    depends_on("zlib-api")
    depends_on("bzip2")
    depends_on("xz")
    depends_on("hdf5 +shared ~mpi", when="+hdf5")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define(f"LODEMILL_{name}", False) for name in ("TESTS", "WERROR", "OPENCL")
        ]
        arguments.append(self.define_from_variant("LODEMILL_OPENMP", "openmp"))
        if self.spec.satisfies("~fortran"):
            arguments.append(self.define("CMAKE_Fortran_COMPILER", "NOTFOUND"))
        if self.spec.satisfies("~hdf5"):
            arguments.append(self.define("LODEMILL_HDF5_LIBRARY", ""))
        return arguments
