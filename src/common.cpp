// The entry points that all methods share, for `lodemill::compiled`.

#include "lodemill/data/detail/classes_impl.hpp"
#include "lodemill/data/detail/conform_impl.hpp"
#include "lodemill/data/detail/novelty_impl.hpp"
#include "lodemill/data/detail/schema_impl.hpp"
#include "lodemill/data/detail/scores_impl.hpp"
#include "lodemill/io/detail/model_file_impl.hpp"
#include "lodemill/io/detail/read_impl.hpp"
#include "lodemill/io/detail/shared_files_impl.hpp"
#include "lodemill/io/detail/write_impl.hpp"
#include "lodemill/kernels/detail/math_impl.hpp"
#include "lodemill/parallel/detail/context_impl.hpp"
#include "lodemill/parallel/detail/transfers_impl.hpp"
#include "lodemill/policy/detail/loader_impl.hpp"
#include "lodemill/training/detail/evaluation_impl.hpp"
#include "lodemill/training/detail/fit_novelty_impl.hpp"
#include "lodemill/training/detail/machine_impl.hpp"
#include "lodemill/training/detail/scores_impl.hpp"

namespace lodemill {

template detail::AnyLoader detail::open_loader<Mapped>(const std::filesystem::path&);

template void Features::copy_sparse(const int*, const int*, const int*, const float*);
template void Features::copy_sparse(const int*, const int*, const int*, const double*);

}  // namespace lodemill
