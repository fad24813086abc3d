#include "bot/cli/command_line.h"

#include "tests/support/expect.h"

namespace perfsheriff::cli {
namespace {

class CommandLine : public ::testing::Test {
 protected:
  ExitStatus run(std::vector<std::string> words) {
    words.insert(words.begin(), "perfsheriff");
    std::vector<char*> argv(words.size());
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    const Subcommand compare{.name = "tools compare",
                             .options = {{"FILE", &file, "", true}, {"--axis", &axes, ""}},
                             .run = [&](const CommonOptions& options) {
                               common = options;
                               return ExitStatus::Regression;
                             }};
    return run_command_line({compare}, static_cast<int>(argv.size()), argv.data());
  }

  std::string file;
  std::vector<std::string> axes;
  CommonOptions common;
};

TEST_F(CommandLine, FillsASubcommandsOwnOptionsAndTheCommonOnes) {
  EXPECT_EQ(run({"tools", "compare", "--axis", "a=1", "--axis", "b=2", "x.json", "--json"}),
            ExitStatus::Regression);
  EXPECT_EQ(file, "x.json");
  EXPECT_THAT(axes, ElementsAre("a=1", "b=2"));
  EXPECT_TRUE(common.json);
}

TEST_F(CommandLine, MistakesAreBadInput) {
  EXPECT_THAT(error_of([&] { run({"tool"}); }), HasSubstr("Did you mean 'tools'?"));
  EXPECT_THAT(error_of([&] { run({"tools", "compare"}); }), HasSubstr("FILE is required"));
}

}  // namespace
}  // namespace perfsheriff::cli
