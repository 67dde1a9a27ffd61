#pragma once

#include "lodemill/bp/model.hpp"
#include "lodemill/linear/model.hpp"
#include "lodemill/tree/ensemble.hpp"
#include "lodemill/tree/model.hpp"

namespace lodemill {

/// The model, with its preprocessing, as the bytes of an ONNX file for `write_file`. It needs no
/// MPI.
///
/// The input "x" has a row for each row and a column for each feature, in doubles unless `input`
/// says otherwise. A category is its index in the schema, and a missing value is NaN. A classifier
/// has the outputs "label" and, if it has them, "probabilities" and "decision_values"; any other
/// model has "outputs". The schema is in the metadata "lodemill.schema". The novelty is left out.
LODEMILL_API std::string to_onnx(const Network& model, Precision input = Precision::float64);
LODEMILL_API std::string to_onnx(const LinearModel& model, Precision input = Precision::float64);
LODEMILL_API std::string to_onnx(const TreeModel& model, Precision input = Precision::float64);
LODEMILL_API std::string to_onnx(const Ensemble& model, Precision input = Precision::float64);

/// Reads an ONNX file that holds a chain of dense layers. Local, and needs no MPI.
///
/// It is a classifier if it ends in a softmax or an ArgMax. Throws an `Error` that names the file
/// if that is damaged, has another operator, or has external data outside its own folder.
LODEMILL_API Network load_onnx(const std::filesystem::path& path);

}  // namespace lodemill

#ifndef LODEMILL_COMPILED
#include "lodemill/onnx/detail/onnx_impl.hpp"
#endif
