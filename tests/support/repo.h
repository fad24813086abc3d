#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff {

struct TestCommit {
  std::string subject = "Change something";
  // Path to text. An unset text removes the file, and one that starts with "#!" is executable.
  std::map<std::string, std::optional<std::string>> files;
  std::string author = "Dev";
  std::string email = "dev@example.invalid";
  std::optional<std::int64_t> time;  // Unix seconds. Unset: ten minutes after the last commit.
};

// A real git repository with a checkout, on the branch `main`. It reads no configuration of the
// user's, so the same calls give the same SHAs on every machine.
class TestRepo {
 public:
  static constexpr std::int64_t kStart = 1'700'000'000;

  explicit TestRepo(std::filesystem::path directory);

  const std::filesystem::path& path() const { return path_; }
  // Reaches it as a remote, not as a directory of this machine.
  std::string url() const { return "file://" + path_.string(); }

  // Each returns the new commit's full SHA.
  std::string commit(const TestCommit& commit = {});
  // Always makes a merge commit, which also holds the files of `commit`.
  std::string merge(const std::vector<std::string>& branches,
                    const TestCommit& commit = {.subject = "Merge"});

  // Adds or moves a submodule in the next commit. It is not checked out.
  void stage_submodule(const std::string& path, const std::string& url, const std::string& sha);

  // Runs git in the checkout, and returns its trimmed output. Throws if it fails.
  std::string git(std::vector<std::string> arguments) const;

 private:
  std::filesystem::path path_;
  std::int64_t time_ = kStart;
};

}  // namespace perfsheriff
