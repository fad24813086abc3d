#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bot/config/config.h"

namespace perfsheriff {

// ./perfsheriff.yaml, else ./config.yaml, if either exists.
std::optional<std::filesystem::path> find_config();

// Both throw bad input with the file, the line, the cause and the remedy.
Config load_config(const std::filesystem::path& file);
Config parse_config(std::string text, const std::filesystem::path& file);

}  // namespace perfsheriff
