// The linear methods, for `lodemill::compiled`.

#include "lodemill/linear/detail/model_impl.hpp"
#include "lodemill/linear/detail/online_impl.hpp"
#include "lodemill/linear/detail/sgd_impl.hpp"
#include "lodemill/linear/detail/svm_impl.hpp"
#include "lodemill/plot/detail/linear_impl.hpp"

namespace lodemill {

template void write_model(const LinearModel&, ModelFormat,
                          const std::function<void(std::string_view)>&);
template LinearModel ModelFile::get<LinearModel>() const;

}  // namespace lodemill
