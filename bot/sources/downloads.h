// The files of published versions, which the bot fetches into the state folder for the runner.
#pragma once

#include <filesystem>
#include <string>

#include "bot/sources/catalog.h"

namespace perfsheriff {

// Returns the directory with a version's files, and downloads them if needed. If the source no
// longer has them, the directory holds only the reason (see kDownloadFailure). That is not an error
// yet, since a machine may still have the build.
//
// Once the downloads exceed a fifth of `project.cache_size`, those unused for three days are
// deleted.
std::filesystem::path obtain_download(const Config& config, Catalog& catalog,
                                      const Revision& revision);

}  // namespace perfsheriff
