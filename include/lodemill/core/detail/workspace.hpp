#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::detail {

/// Uninitialised scratch arrays that lie on the stack while they fit in `Bytes`, and then on the
/// heap.
template <Index Bytes>
class Workspace {
 public:
  static constexpr Index bytes = Bytes;

  Workspace() {}  // NOLINT(modernize-use-equals-default): `Workspace{}` would zero the stack.

  /// An array that starts at a cache line, and lives as long as the workspace.
  template <class T>
  T* take(Index count) {
    const Index size = ceil_div(count * Index{sizeof(T)}, 64) * 64;
    std::byte* const memory = used_ + size <= Bytes
                                  ? stack_.data() + std::exchange(used_, used_ + size)
                                  : heap_.emplace_back(size).data();
    return reinterpret_cast<T*>(memory);
  }

 private:
  alignas(64) std::array<std::byte, Bytes> stack_;
  Index used_ = 0;
  std::vector<Buffer<std::byte>> heap_;
};

/// The workspaces of a prediction, for one row and for a batch. They bound its use of the stack.
using RowWorkspace = Workspace<36 << 10>;
using BatchWorkspace = Workspace<256 << 10>;

}  // namespace lodemill::detail
