// The part of a configuration that measures one series, written so that it works in a fresh clone
// on somebody else's machine. It goes into issues, so it holds no secret and no file's contents.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/domain/series.h"

namespace perfsheriff {

// Where the files are that commands take from $PERFSHERIFF_CONFIG_DIR.
struct ConfigFolder {
  std::string repo;  // "." for the project's own. Empty if they are only on this machine.
  std::string commit;
  std::string path;  // Within that commit, or else absolute.
};

struct PortableConfig {
  std::string text;               // YAML on one line.
  std::set<std::string> secrets;  // The variables that the reader must set.
  bool is_masked = false;         // A command held a secret, which now reads "***".
  std::optional<ConfigFolder> folder;
};

// Unset if the configuration has no such suite.
std::optional<PortableConfig> portable_config(const Config& config, const SeriesKey& series);

}  // namespace perfsheriff
