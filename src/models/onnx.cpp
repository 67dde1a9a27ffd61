// ONNX files, for `lodemill::compiled`.
#ifdef LODEMILL_ONNX
#include "lodemill/onnx.hpp"

#include "lodemill/onnx/detail/onnx_impl.hpp"
#endif
