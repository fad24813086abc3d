// libFuzzer's entry. PERFSHERIFF_FUZZ names the target.

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const kNamed = std::getenv("PERFSHERIFF_FUZZ");
  perfsheriff::check_parser(kNamed != nullptr ? kNamed : "results",
                            {reinterpret_cast<const char*>(data), size});
  return 0;
}
