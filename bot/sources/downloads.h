// The files of published versions, which the bot fetches into the state folder for the runner.
#pragma once

#include <filesystem>
#include <string>

#include "bot/sources/catalog.h"

namespace perfsheriff {

// The folder of a version's files, which are fetched unless they are here. If they are gone for
// good, it holds only the reason (core/model/download.h): a machine may still have the build.
//
// Beyond a fifth of `project.cache_size`, those that no job has asked for in three days go.
std::filesystem::path obtain_download(const Config& config, Catalog& catalog,
                                      const Revision& revision);

}  // namespace perfsheriff
