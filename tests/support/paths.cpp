#include "tests/support/paths.h"

#include <cstdlib>
#include <string>

#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff {

fs::path source_path(std::string_view relative) {
  return fs::path(PERFSHERIFF_SOURCE_DIR) / relative;
}

Scratch::Scratch() {
  std::string name = (fs::temp_directory_path() / "perfsheriff-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw system_failure("make " + name);
  path_ = fs::canonical(name);
}

Scratch::~Scratch() {
  if (::testing::Test::HasFailure()) {
    std::fprintf(stderr, "Kept for inspection: %s\n", path_.c_str());
    return;
  }
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(std::string_view name, std::string_view text) const {
  write_file(path_ / name, text);
  return path_ / name;
}

}  // namespace perfsheriff
