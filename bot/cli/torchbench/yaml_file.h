#pragma once

#include <string>

#include "bot/config/setting.h"
#include "core/base/files.h"
#include "core/base/quantity.h"

namespace perfsheriff::torchbench {

inline ConfigFile read_yaml_file(const std::string& path) {
  return {path, fs::absolute(path).parent_path(), parse_yaml(read_file(path), path)};
}

inline double positive_number(const Setting& setting) {
  const std::optional<double> number = parse_number(setting.text());
  if (!number || *number <= 0) throw setting.fault("this is no positive number");
  return *number;
}

}  // namespace perfsheriff::torchbench
