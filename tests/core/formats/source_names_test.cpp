#include "core/formats/source_names.h"

#include <sstream>

#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff::formats {
namespace {

std::string sample(const std::string& name) {
  return read_file(source_path("tests/fuzz/seeds/source_names/" + name));
}

TEST(SourceNames, ADepfileMayEscapeSpacesAndContinueLines) {
  SourceNames names;
  add_names_from_depfile(sample("depfile"), names);
  EXPECT_THAT(names, ElementsAre("a.c", "a.o", "my file.h", "stdio.h"));
}

TEST(SourceNames, NinjasLogIsReadUpToWhereItIsCutOff) {
  const std::string log = sample("ninja");
  SourceNames names;
  add_names_from_ninja_log(log.substr(0, log.size() - 1), names);
  EXPECT_THAT(names, ElementsAre("a.c", "a.o"));
  add_names_from_ninja_log(log, names);
  EXPECT_THAT(names, ElementsAre("a.c", "a.o", "b.h"));
}

TEST(SourceNames, DebugInformationIsReadOnlyFromElfFiles) {
  SourceNames names;
  for (const char* name : {"elf", "depfile", "ninja"}) {
    std::istringstream file(sample(name));
    add_names_from_debug_info(file, names);
  }
  EXPECT_THAT(names, ElementsAre("a.c"));
}

}  // namespace
}  // namespace perfsheriff::formats
