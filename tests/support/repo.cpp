#include "tests/support/repo.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/process.h"

namespace perfsheriff {
namespace {

constexpr std::int64_t kSecondsBetweenCommits = 600;

std::string run_as(const TestCommit& who, const fs::path& directory,
                   std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "-c", "protocol.file.allow=always", "-c", "gc.auto=0",
                                       "-c", "maintenance.auto=false"});
  process::Command command{.arguments = std::move(arguments), .directory = directory};
  for (const auto& [name, value] : process::current_environment()) {
    if (name.starts_with("GIT_")) command.environment[name] = std::nullopt;
  }
  command.environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
  command.environment["GIT_CONFIG_NOSYSTEM"] = "1";
  for (const std::string role : {"GIT_AUTHOR", "GIT_COMMITTER"}) {
    command.environment[role + "_NAME"] = who.author;
    command.environment[role + "_EMAIL"] = who.email;
    command.environment[role + "_DATE"] =
        fmt::format("@{} +0000", who.time.value_or(TestRepo::kStart));
  }
  const process::CommandResult result = process::capture(command);
  if (result.status != 0) {
    throw give_up("{} failed: {}{}", join(command.arguments, " "), result.out, result.err);
  }
  return std::string(trim(result.out));
}

}  // namespace

TestRepo::TestRepo(fs::path directory) : path_(std::move(directory)) {
  fs::create_directories(path_);
  git({"init", "--quiet", "--template=", "--initial-branch=main"});
}

std::string TestRepo::commit(const TestCommit& commit) {
  std::vector<std::string> add{"update-index", "--add", "--remove", "--"};
  for (const auto& [name, text] : commit.files) {
    fs::remove(path_ / name);
    if (text) write_file(path_ / name, *text);
    if (text && text->starts_with("#!")) {
      fs::permissions(path_ / name, fs::perms::owner_exec, fs::perm_options::add);
    }
    add.push_back(name);
  }
  if (!commit.files.empty()) git(add);

  time_ = commit.time.value_or(time_ + kSecondsBetweenCommits);
  TestCommit dated = commit;
  dated.time = time_;
  run_as(dated, path_, {"commit", "--quiet", "--allow-empty", "--message", commit.subject});
  return git({"rev-parse", "HEAD"});
}

std::string TestRepo::merge(const std::vector<std::string>& branches, const TestCommit& commit) {
  std::vector<std::string> arguments{"merge", "--quiet", "--no-ff", "--no-commit"};
  arguments.insert(arguments.end(), branches.begin(), branches.end());
  git(arguments);
  return this->commit(commit);
}

void TestRepo::stage_submodule(const std::string& path, const std::string& url,
                               const std::string& sha) {
  git({"config", "--file", ".gitmodules", "submodule." + path + ".path", path});
  git({"config", "--file", ".gitmodules", "submodule." + path + ".url", url});
  fs::create_directories(path_ / path);
  git({"update-index", "--add", "--cacheinfo", "160000," + sha + "," + path, ".gitmodules"});
}

std::string TestRepo::git(std::vector<std::string> arguments) const {
  return run_as({}, path_, std::move(arguments));
}

}  // namespace perfsheriff
