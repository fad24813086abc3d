#pragma once

#include <string>
#include <vector>

#include "core/model/build.h"

namespace perfsheriff {

// What to ask pip for. "==1.0" would also take 1.0+cu121, and "===1.0" does not.
inline std::vector<std::string> requirements_of(const Revision& revision) {
  std::vector<std::string> requirements;
  for (const auto& [name, version] : revision.packages) {
    std::string& requirement = requirements.emplace_back(name);
    if (version.empty()) continue;
    requirement += version.find('+') == std::string::npos ? "===" : "==";
    requirement += version;
  }
  return requirements;
}

}  // namespace perfsheriff
