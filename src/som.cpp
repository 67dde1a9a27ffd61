// The self-organising map, for `lodemill::compiled`.

#include "lodemill/plot/detail/som_impl.hpp"
#include "lodemill/som/detail/model_impl.hpp"
#include "lodemill/som/detail/online_impl.hpp"
#include "lodemill/som/detail/training_impl.hpp"

namespace lodemill {

template void write_model(const SomModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template SomModel ModelFile::get<SomModel>() const;

}  // namespace lodemill
