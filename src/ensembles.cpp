// Random forests and gradient boosting, for `lodemill::compiled`.

#include "lodemill/plot/detail/ensemble_impl.hpp"
#include "lodemill/tree/detail/boosting_impl.hpp"
#include "lodemill/tree/detail/forest_impl.hpp"

namespace lodemill {

template void write_model(const Ensemble&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template Ensemble ModelFile::get<Ensemble>() const;

}  // namespace lodemill
