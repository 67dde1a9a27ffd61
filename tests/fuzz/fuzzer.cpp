// The libFuzzer targets. The environment variable FUZZ_TARGET names one: csv, libsvm or model.

#include <cstdint>
#include <cstdlib>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const chosen = std::getenv("FUZZ_TARGET");
  const std::string_view target = chosen != nullptr ? chosen : "csv";
  const std::string_view bytes{reinterpret_cast<const char*>(data), size};
  if (target == "model") {
    fuzz::load_and_predict(bytes);
  } else {
    fuzz::read_rows(bytes,
                    target == "libsvm" ? lodemill::Format::libsvm : lodemill::Format::detect);
  }
  return 0;
}
