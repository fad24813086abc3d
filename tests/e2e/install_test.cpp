// perfsheriff as it is installed, away from the checkout and the build.

#include "bot/cli/command_line.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

fs::path build_directory() { return program_directory().parent_path(); }

class Installed : public ::testing::Test {
 protected:
  std::string run(std::vector<std::string> arguments) const {
    const process::CommandResult done =
        process::capture({.arguments = std::move(arguments),
                          .directory = box.scratch.path(),
                          .environment = {{"PERFSHERIFF_LOCK_DIR", box.scratch / "locks"}}});
    EXPECT_EQ(done.status, 0) << done.err;
    return done.out;
  }

  void expect_a_right_issue_from(const fs::path& program) {
    box.configure("testbeds: [{name: local, canaries: true}]");
    box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
    run({program, "serve", "--once"});
    const std::string culprit =
        box.repo.commit({.files = {{"figures.json", figures({{"sort", 13}})}}});
    box.repo.commit({.files = {{"README", "unrelated"}}});
    run({program, "serve", "--once"});
    EXPECT_THAT(run({program, "show", "1"}), HasSubstr("slower since " + culprit.substr(0, 7)));

    EXPECT_THAT(run({"find", ".perfsheriff/jobs"}), HasSubstr("canaries.1.log")) << "no kernels";
  }

  // What bash offers after these words, of which the last is being typed.
  std::string completions(const std::string& words) const {
    return run({"bash", "-c",
                fmt::format(R"(source <("$0" completion bash); COMP_WORDS=(perfsheriff {})
                               COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _perfsheriff
                               echo "${{COMPREPLY[@]}}")",
                            words),
                program_directory() / "perfsheriff"});
  }

  Sandbox box;
};

// One test, since both write the same generated files in the build directory.
TEST_F(Installed, ByCMakeAndFromTheDebItDoesTheMainJob) {
  SKIP_UNLESS(process::find_program("dpkg-shlibdeps") && process::find_program("file"),
              "dpkg-dev and file");
  run({"cmake", "--install", build_directory(), "--prefix", box.scratch / "opt"});
  fs::create_symlink(box.scratch / "opt/bin/perfsheriff", box.scratch / "link");
  expect_a_right_issue_from(box.scratch / "link");

  run({"cpack", "-G", "DEB", "--config", build_directory() / "CPackConfig.cmake", "-B", "dist",
       "-D", "CPACK_DEBIAN_FILE_NAME=it.deb"});
  EXPECT_THAT(run({"dpkg-deb", "--field", "dist/it.deb", "Depends"}), HasSubstr("libgit2"));
  run({"dpkg-deb", "--extract", "dist/it.deb", "root"});
  for (const char* file :
       {"share/man/man1/perfsheriff.1", "share/bash-completion/completions/perfsheriff",
        "lib/systemd/system/perfsheriff.service", "share/doc/perfsheriff/docs/configuration.md"}) {
    EXPECT_GT(fs::file_size(box.scratch / "root/usr" / file), 100U) << file;
  }
  for (const char* used : {"opt", ".perfsheriff"}) fs::remove_all(box.scratch / used);
  expect_a_right_issue_from(box.scratch / "root/usr/bin/perfsheriff");
}

TEST_F(Installed, EachSubcommandHasHelpWithAnExampleAndIsInTheManual) {
  EXPECT_EQ(box.ok({"--version"}), fmt::format("perfsheriff {}\n", version()));
  const std::string manual = box.ok({"manual"});
  for (const cli::Subcommand& subcommand : cli::all_subcommands()) {
    std::vector<std::string> words;
    for (const std::string_view word : split(subcommand.name, ' ')) words.emplace_back(word);
    words.emplace_back("--help");
    const std::string help = box.ok(words);
    EXPECT_THAT(help.substr(help.find("Example:")), HasSubstr("perfsheriff " + subcommand.name));
    EXPECT_THAT(manual, HasSubstr("\n.SS " + subcommand.name + "\n"));
  }
}

TEST_F(Installed, BashCompletesSubcommandsAndFlagsAndLeavesFilesToItself) {
  EXPECT_EQ(completions("bis"), "bisect\n");
  EXPECT_EQ(completions("torchbench ''"), "bisect detect\n");
  EXPECT_EQ(completions("serve --once --dr"), "--dry-run\n");
  EXPECT_EQ(completions("torchbench detect --cont"), "--control\n");
  EXPECT_EQ(completions("convert ''"), "\n");
}

}  // namespace
}  // namespace perfsheriff
