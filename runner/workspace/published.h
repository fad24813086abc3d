// Helps to install a published version (wheels, release assets or artifacts) into a build's prefix.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff::runner {

// Puts the version's downloads, if it has any, into the empty prefix. Archives are unpacked, and
// other files are copied. Returns the reason if that can never succeed.
std::optional<std::string> unpack_downloads(const Job& job, const Revision& revision,
                                            const fs::path& prefix);

// The extra variables for the `install` command and for pip.
Environment install_variables(const Job& job, const Build& build);

// The Python and conda packages in a prefix, with their versions. It only reads directories.
Facts installed_packages(const fs::path& prefix);
// Whether the prefix holds each of the revision's packages, at the listed version.
bool has_packages(const Revision& revision, const fs::path& prefix);

// Whether pip's error output shows a network failure, which is not the version's fault.
bool is_network_failure(std::string_view failure);

// Returns the last line of `output` if it is a full or abbreviated SHA, or else an empty string.
std::string parse_printed_commit(std::string_view output);

}  // namespace perfsheriff::runner
