// Lists the source files that a finished build says it compiled (core/formats/source_names.h).
#pragma once

#include <string>
#include <vector>

#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {

// The value for BuildOutcome::compiled_sources: those names in the build's dependency files and
// debug information that one of its own files has.
std::vector<std::string> list_compiled_sources(const BuildDirectory& build);

}  // namespace perfsheriff::runner
