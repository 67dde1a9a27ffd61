# shellcheck shell=bash
# Set-up that the `run` scripts share. They source it from the root of the repository.

build_packages=(
  g++ cmake ninja-build ccache openmpi-bin libboost-mpi-dev libboost-serialization-dev
  zlib1g-dev libbz2-dev liblzma-dev libeigen3-dev nlohmann-json3-dev libcli11-dev
  gfortran libhdf5-dev libprotozero-dev opencl-clhpp-headers ocl-icd-opencl-dev
)
# shellcheck disable=SC2034
test_packages=(catch2 git make pkgconf python3 python3-venv graphviz liblinear-tools dataset-fashion-mnist pocl-opencl-icd)

# Lets mpirun work in a container, where the user is root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the given Debian or Ubuntu packages that are missing, and says which.
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu, so nothing is installed. Needed: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the tests' Python packages into build/python, unless they are there.
install_test_python() {
  cmp -s tests/requirements.txt build/python/requirements.txt && return
  echo "Installing tests/requirements.txt with pip, into build/python"
  python3 -m venv build/python
  build/python/bin/pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt
  cp tests/requirements.txt build/python/
}

# Configures build/, after installing what that needs. Arguments go to cmake.
# shellcheck disable=SC2120
configure() {
  install_missing "${build_packages[@]}"
  local generator=()
  [[ -f build/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@"
}

# Builds the given targets. A compiler needs up to 2 GB here, so memory may limit the jobs.
build() {
  local cores gigabytes
  cores=$(nproc)
  gigabytes=$(($(getconf _PHYS_PAGES) * $(getconf PAGE_SIZE) >> 30))
  cmake --build build --parallel $((cores < gigabytes / 2 ? cores : gigabytes / 2 + 1)) --target "$@"
}
