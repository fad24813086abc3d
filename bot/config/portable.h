// Writes the configuration for an issue's reproduce command: only the part that measures one
// series, in a form that works in a fresh clone on another machine. It is published, so it holds no
// secret and no file's contents.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "bot/config/config.h"
#include "bot/model/series.h"

namespace perfsheriff {

// Where a reader can get the files that commands read from $PERFSHERIFF_CONFIG_DIR.
struct ConfigDirectory {
  std::string repo;  // "." for the project's repository. Empty if they are only on this machine.
  std::string commit;
  std::string path;  // Within that commit, or absolute if there is no `repo`.
};

struct PortableConfig {
  std::string text;               // YAML on one line.
  std::set<std::string> secrets;  // The variables that the reader must set.
  bool is_masked = false;         // Whether a secret in the text was replaced with "***".
  std::optional<ConfigDirectory> directory;  // Unset if no command needs such files.
};

// Unset if the configuration no longer has the series' suite.
std::optional<PortableConfig> portable_config(const Config& config, const SeriesKey& series);

}  // namespace perfsheriff
