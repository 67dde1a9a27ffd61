// What trained clusterings and maps need, and what all models share, without MPI.
#include "lodemill/cluster/detail/density_impl.hpp"
#include "lodemill/cluster/detail/model_impl.hpp"
#include "lodemill/data/detail/classes_impl.hpp"
#include "lodemill/data/detail/conform_impl.hpp"
#include "lodemill/data/detail/schema_impl.hpp"
#include "lodemill/data/detail/scores_impl.hpp"
#include "lodemill/io/detail/model_file_impl.hpp"
#include "lodemill/io/detail/write_impl.hpp"
#include "lodemill/kernels/detail/math_impl.hpp"
#include "lodemill/plot/detail/cluster_impl.hpp"
#include "lodemill/plot/detail/som_impl.hpp"
#include "lodemill/som/detail/model_impl.hpp"

namespace lodemill {

template void write_model(const ClusterModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template ClusterModel ModelFile::get<ClusterModel>() const;
template void write_model(const SomModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template SomModel ModelFile::get<SomModel>() const;

template void Features::copy_sparse(const int*, const int*, const int*, const float*);
template void Features::copy_sparse(const int*, const int*, const int*, const double*);

}  // namespace lodemill
