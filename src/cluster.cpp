// The clustering, for `lodemill::compiled`.

#include "lodemill/cluster/detail/catalogue_impl.hpp"
#include "lodemill/cluster/detail/density_impl.hpp"
#include "lodemill/cluster/detail/matching_impl.hpp"
#include "lodemill/cluster/detail/model_impl.hpp"
#include "lodemill/cluster/detail/training_impl.hpp"
#include "lodemill/plot/detail/cluster_impl.hpp"

namespace lodemill {

template void write_model(const ClusterModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template ClusterModel ModelFile::get<ClusterModel>() const;

namespace detail {
template AnyTable<double> make_table<Replicated>(const Communicator&, Index);
template AnyTable<double> make_table<Distributed>(const Communicator&, Index);
}  // namespace detail

}  // namespace lodemill
