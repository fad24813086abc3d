// Input past a limit of docs/limits.md is refused by name, in little memory and time.

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

#ifdef PERFSHERIFF_SANITIZED
constexpr const char* kCaps = "";  // A sanitizer reserves terabytes, and is many times slower.
#else
constexpr const char* kCaps = "ulimit -d 600000 -t 20;";  // Kilobytes, and seconds of CPU time.
#endif

class Limits : public ::testing::Test {
 protected:
  std::string refusal_of(const std::string& arguments) const {
    const process::CommandResult done = process::capture(
        {.arguments = {"bash", "-c", fmt::format("{} exec \"$0\" {}", kCaps, arguments),
                       program_directory() / "perfsheriff"},
         .directory = scratch.path()});
    EXPECT_EQ(done.status, 2) << done.err;
    EXPECT_LT(done.err.size(), 1000U);
    return done.err;
  }

  std::string refusal_of_configuration(const std::string& yaml) const {
    scratch.write("perfsheriff.yaml", "project: {repo: r}\n" + yaml);
    return refusal_of("check");
  }

  Scratch scratch;
};

TEST_F(Limits, AHugeFileIsNotRead) {
  fs::resize_file(scratch.write("huge.json", ""), std::uintmax_t{3} << 30U);
  for (const char* command :
       {"convert huge.json", "compare huge.json huge.json", "detect huge.json"}) {
    EXPECT_THAT(refusal_of(command), HasSubstr("huge.json: it is larger than 2 GiB"));
  }
  EXPECT_THAT(refusal_of("check --config huge.json"), HasSubstr("huge.json"));
}

TEST_F(Limits, AnEndlessStreamIsCutOff) {
  EXPECT_THAT(refusal_of("convert - </dev/zero"), HasSubstr("more than 256 MiB"));
  EXPECT_THAT(refusal_of("check --config /dev/zero"), HasSubstr("more than 256 MiB"));
}

TEST_F(Limits, WhatUnpacksToGigabytesIsNotHeld) {
  const std::string member =
      process::capture({.arguments = {"bash", "-c", "head -c 8M /dev/zero | gzip"}}).out;
  std::string members;
  for (int i = 0; i < 300; ++i) members += member;
  scratch.write("small.gz", members);
  EXPECT_THAT(refusal_of("convert small.gz"), HasSubstr("small.gz: it unpacks to more than 2 GiB"));
}

TEST_F(Limits, DeepNestingIsRefused) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  scratch.write("deep.json", R"({"schema": 1, "measurements": )" + deep + "}");
  EXPECT_THAT(refusal_of("convert deep.json"), HasSubstr("nest"));
  EXPECT_THAT(refusal_of_configuration("suites: " + deep), HasSubstr("nest"));
}

TEST_F(Limits, AliasesCannotUnfoldWithoutEnd) {
  std::string yaml = "a0: &a0 [x]\n";
  for (int i = 1; i < 25; ++i) {
    yaml += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(refusal_of_configuration(yaml), HasSubstr("alias"));
}

TEST_F(Limits, AMatrixIsCountedBeforeItIsExpanded) {
  std::string axes;
  for (int i = 0; i < 40; ++i) axes += fmt::format("a{}: [w, x, y, z], ", i);
  EXPECT_THAT(refusal_of_configuration("suites: [{name: s, run: r, matrix: {" + axes + "}}]"),
              HasSubstr("256"));
}

}  // namespace
}  // namespace perfsheriff
