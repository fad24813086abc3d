// Adds results that were measured elsewhere to the history, for `perfsheriff import` and the API.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/model/measurement.h"

namespace perfsheriff::nightly {

// Where the results belong. Anything that is unset is taken from the results themselves.
struct ImportOptions {
  std::optional<std::string> commit;
  std::optional<std::string> suite;
  std::string testbed = "imported";
  std::vector<std::string> axes;  // Each as "NAME=VALUE".
};

struct ImportSummary {
  std::size_t commits = 0;
  std::size_t points = 0;
  std::size_t skipped = 0;  // Results that name no commit of the repository.
};

// Both functions block while they fetch. They read everything before they store anything, so bad
// input leaves the store unchanged. `path` is a result file, a directory of them, or a data.js.
ImportSummary import_files(const Config& config, const ImportOptions& options,
                           const std::filesystem::path& path, const std::string& format);
ImportSummary import_results(const Config& config, const ImportOptions& options, Results results,
                             const std::string& origin);

}  // namespace perfsheriff::nightly
