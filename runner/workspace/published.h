// A published version is installed in its prefix, and never compiled.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/model/job.h"
#include "core/model/measurement.h"

namespace perfsheriff {

// Puts the version's downloads, if it has any, into the empty prefix: archives unpacked, and other
// files as they are. Returns the reason if that can never be done.
std::optional<std::string> lay_out_downloads(const Job& job, const Revision& revision,
                                             const fs::path& prefix);

// What its `install` gets besides the variables of any command.
Environment install_variables(const Job& job, const Build& build);

// The Python and conda packages in a prefix, with their versions. It runs nothing.
Facts packages_in(const fs::path& prefix);
// Whether the prefix holds each of the version's packages, as it is listed.
bool has_packages_of(const Revision& revision, const fs::path& prefix);

// Whether pip's last words put its failure down to the network, which is no fault of the version.
bool blames_the_network(std::string_view failure);

// The SHA, whole or abbreviated, that is the last line of `output`. Else empty.
std::string commit_printed_in(std::string_view output);

}  // namespace perfsheriff
