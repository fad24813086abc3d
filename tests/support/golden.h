#pragma once

#include <cstdlib>
#include <string>

#include <gtest/gtest.h>

#include "core/base/files.h"
#include "tests/support/paths.h"

namespace perfsheriff {

// Compares with a file, by its path from the root. PERFSHERIFF_UPDATE_GOLDEN=1 writes it instead.
inline void expect_golden(const std::string& path, const std::string& text) {
  if (std::getenv("PERFSHERIFF_UPDATE_GOLDEN") != nullptr) write_file(source_path(path), text);
  EXPECT_EQ(read_file(source_path(path)), text) << path;
}

}  // namespace perfsheriff
