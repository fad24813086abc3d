#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "bot/config/config.h"
#include "bot/config/yaml.h"

namespace perfsheriff {

// ./perfsheriff.yaml, else ./config.yaml, if either exists.
std::optional<std::filesystem::path> find_config();

// Changes a file's keys before they are read, as to fill in those that it leaves out.
using Amendment = std::function<void(YamlNode& root)>;

// Both throw bad input with the file, the line, the cause and the remedy.
Config load_config(const std::filesystem::path& file, const Amendment& amend = {});
Config parse_config(std::string text, const std::filesystem::path& file,
                    const Amendment& amend = {});

}  // namespace perfsheriff
