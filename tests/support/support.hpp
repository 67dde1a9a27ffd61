#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <lodemill/core/eigen.hpp>
#include <lodemill/parallel/context.hpp>
#include <string>
#include <string_view>

#include "support/catch.hpp"
#include "support/stored.hpp"

namespace lm = lodemill;
using lm::Index;

/// All ranks of the test run. Tests tagged [mpi] run at several rank counts.
inline lm::Context world(int threads = 1) {
  return lm::Context{MPI_COMM_WORLD, {.threads = threads}};
}

inline lm::Context alone(int threads = 1) { return lm::Context{{.threads = threads}}; }

/// An uneven share of the rows. The second rank has none.
inline lm::Range ragged_share(const lm::Context& context, Index rows) {
  const auto start = [&](Index rank) {
    const Index place = rank == 1 ? std::min(2, context.size()) : rank;
    return rows * place * place / (Index{context.size()} * context.size());
  };
  return {start(context.rank()), start(context.rank() + 1)};
}

/// The message of the `Error` that `body` throws.
template <class Body>
std::string error_of(Body body) {
  try {
    static_cast<void>(body());
  } catch (const lm::Error& error) {
    return error.what();
  }
  return "(no error)";
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Checks that the expression throws an `Error` whose message has `part` in it.
#define CHECK_ERROR(part, ...)                                         \
  do {                                                                 \
    const std::string message = error_of([&] { return __VA_ARGS__; }); \
    INFO("the message is: " << message);                               \
    CHECK(contains(message, part));                                    \
  } while (false)

inline std::string content_of(const std::filesystem::path& path) {
  std::ifstream stream{path, std::ios::binary};
  return {std::istreambuf_iterator{stream}, {}};
}

/// A temporary folder that all ranks share. All members are collective.
class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "lodemill-test-XXXXXX";
    if (context_.rank() == 0) REQUIRE(mkdtemp(name.data()) != nullptr);
    lm::broadcast(context_.ranks(), name);
    path_ = name;
  }

  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    MPI_Barrier(MPI_COMM_WORLD);
    std::error_code ignored;
    if (context_.rank() == 0) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  [[nodiscard]] std::filesystem::path write(const std::string& name, std::string_view text) const {
    MPI_Barrier(MPI_COMM_WORLD);
    if (context_.rank() == 0) std::ofstream{path_ / name, std::ios::binary} << text;
    MPI_Barrier(MPI_COMM_WORLD);
    return path_ / name;
  }

 private:
  lm::Context context_ = world();
  std::filesystem::path path_;
};
