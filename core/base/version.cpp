#include "core/base/version.h"

namespace perfsheriff {

std::string_view version() { return PERFSHERIFF_VERSION; }

}  // namespace perfsheriff
