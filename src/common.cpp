// The entry points that all methods share, for `lodemill::compiled`.

#include "lodemill/io/detail/read_impl.hpp"
#include "lodemill/io/detail/shared_files_impl.hpp"
#include "lodemill/parallel/detail/context_impl.hpp"
#include "lodemill/parallel/detail/transfers_impl.hpp"
#include "lodemill/policy/detail/loader_impl.hpp"
#include "lodemill/training/detail/evaluation_impl.hpp"
#include "lodemill/training/detail/fit_novelty_impl.hpp"
#include "lodemill/training/detail/machine_impl.hpp"
#include "lodemill/training/detail/scores_impl.hpp"

namespace lodemill {

template detail::AnyLoader detail::open_loader<Mapped>(const std::filesystem::path&);

}  // namespace lodemill
