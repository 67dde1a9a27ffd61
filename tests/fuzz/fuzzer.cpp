// The libFuzzer targets. The environment variable FUZZ_TARGET names one: csv, libsvm, npy,
// model or onnx.

#include <cstdint>
#include <cstdlib>

#include <lodemill/onnx.hpp>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const chosen = std::getenv("FUZZ_TARGET");
  const std::string_view target = chosen != nullptr ? chosen : "csv";
  const std::string_view bytes{reinterpret_cast<const char*>(data), size};
  if (target == "model") {
    fuzz::load_and_predict(bytes);
  } else if (target == "npy") {
    fuzz::read_array(bytes);
  } else if (target == "onnx") {
    try {
      fuzz::use_model<lodemill::Network>(
          {"import", lodemill::to_bytes(lodemill::load_onnx(fuzz::Bytes{bytes}.path()))});
    } catch (const lodemill::Error&) {
      return 0;
    }
  } else {
    fuzz::read_rows(bytes,
                    target == "libsvm" ? lodemill::Format::libsvm : lodemill::Format::detect);
  }
  return 0;
}
