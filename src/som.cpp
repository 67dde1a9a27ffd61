// The self-organising map, for `lodemill::compiled`.

#include "lodemill/plot/detail/som_impl.hpp"
#include "lodemill/som/detail/model_impl.hpp"
#include "lodemill/som/detail/training_impl.hpp"

namespace lodemill {

template std::string to_text(const SomModel&);
template SomModel ModelFile::get<SomModel>() const;

}  // namespace lodemill
