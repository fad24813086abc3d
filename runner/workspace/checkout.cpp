#include "runner/workspace/checkout.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/mirror.h"
#include "core/git/program.h"
#include "core/process/linux.h"
#include "core/process/process.h"
#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {
namespace {

using Arguments = std::vector<std::string>;

process::CommandResult try_git(const fs::path& directory, const Arguments& arguments,
                               std::string input = {}) {
  // The source may belong to another user, as in a container. That is safe, since we only read it.
  process::Command command{{"git", "-c", "safe.directory=*"}, directory, {}, std::move(input)};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  for (const auto& [name, value] : process::current_environment()) {
    if (name.starts_with("GIT_") && name != "GIT_EXEC_PATH") command.environment[name].reset();
  }
  command.environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
  command.environment["GIT_CONFIG_NOSYSTEM"] = "1";
  command.environment["GIT_ALLOW_PROTOCOL"] = "none";
  command.environment["GIT_LITERAL_PATHSPECS"] = "1";
  command.environment["LC_ALL"] = "C";
  return process::capture(command);
}

std::string git(const fs::path& directory, const Arguments& arguments, std::string input = {}) {
  process::CommandResult result = try_git(directory, arguments, std::move(input));
  if (result.status == 0) return std::move(result.out);
  throw try_again("git {} failed in {}: {}", join(arguments, " "), directory.string(),
                  git::git_error_message(result));
}

// Validates a SHA before it is written to a file or passed on a command line.
std::string checked_sha(const std::string& commit) {
  if (commit.size() >= 40 && is_hex(commit)) return commit;
  throw give_up("'{}' is not the full SHA of a commit", printable(commit));
}

const fs::path& repository_path(const Job& job, const std::string& name) {
  const auto found = std::ranges::find(job.repositories, name, &Repository::name);
  if (found != job.repositories.end()) return found->path;
  throw give_up("the job has no repository for {}", name.empty() ? "the project" : name);
}

// Keeps a copy of each checkout's git index where the build cannot reach it.
//
// An incremental build updates a checkout in which measured code has run. git runs outside the
// sandbox, and that code could have planted configuration that names programs, or symlinks that
// redirect git's writes. So `.git` is recreated each time. git needs only the old index, to know
// which files to update.
class SavedIndexes {
 public:
  explicit SavedIndexes(fs::path directory) : directory_(std::move(directory)) {}

  void save(const fs::path& checkout) const { copy(checkout / ".git/index", copy_for(checkout)); }

  void restore(const fs::path& checkout) const {
    if (!fs::exists(copy_for(checkout))) {
      throw try_again("the index of the checkout in {} was not saved", checkout.string());
    }
    copy(copy_for(checkout), checkout / ".git/index");
  }

  void refuse_links_to(const fs::path& checkout) const {
    for (fs::path step = checkout; step != directory_.parent_path() && step.has_relative_path();
         step = step.parent_path()) {
      if (fs::is_symlink(step)) throw try_again("{} has become a link", step.string());
    }
  }

 private:
  // Copies the time too, since git rechecks every file that is not older than the index.
  static void copy(const fs::path& from, const fs::path& to) {
    write_file(to, read_file(from));
    fs::last_write_time(to, fs::last_write_time(from));
  }

  fs::path copy_for(const fs::path& checkout) const {
    return directory_ / short_hash(checkout.lexically_relative(directory_).string());
  }

  fs::path directory_;  // In the build's root, which no command can write.
};

void check_out(const fs::path& source, const std::string& commit, const fs::path& directory,
               const SavedIndexes& indexes) {
  const std::string facts = git(source, {"rev-parse", "--show-object-format", "--git-common-dir"});
  const std::vector<std::string_view> lines = split(facts, '\n');
  const fs::path source_git_dir = fs::canonical(source / lines.at(1));
  const fs::path git_dir = directory / ".git";
  indexes.refuse_links_to(directory);
  const bool is_reused = !process::list_entry_names(directory).empty();
  remove_tree(git_dir);
  fs::create_directories(directory);
  git(directory, {"init", "--quiet", "--template=", fmt::format("--object-format={}", lines[0])});
  if (is_reused) indexes.restore(directory);
  write_file(git_dir / "objects/info/alternates", (source_git_dir / "objects").string() + "\n");
  if (fs::exists(source_git_dir / "shallow"))
    write_file(git_dir / "shallow", read_file(source_git_dir / "shallow"));
  write_file(git_dir / "packed-refs", try_git(source, {"show-ref", "--tags"}).out);
  write_file(git_dir / "HEAD", checked_sha(commit) + "\n");
  // Unlike `git checkout`, read-tree fails when it cannot write a file.
  const process::CommandResult result = try_git(directory, {"read-tree", "--reset", "-u", commit});
  if (result.status != 0) {
    throw try_again("cannot check out {} from {}: {}", short_sha(commit), source.string(),
                    git::git_error_message(result));
  }
  indexes.save(directory);
}

// Replaces the files that match the overlay's globs with those of the overlay's commit.
void apply_overlay(const Revision& revision, const fs::path& directory) {
  const auto& [commit, globs] = revision.overlay;
  const std::string changed = git(
      directory, {"diff-tree", "-r", "-z", "--name-only", revision.commit, checked_sha(commit)});
  std::string paths;
  for (const std::string_view path : split(changed, '\0')) {
    const auto matches = [&](const std::string& glob) { return glob_match(glob, path); };
    if (!path.empty() && std::ranges::any_of(globs, matches)) paths.append(path).push_back('\0');
  }
  if (paths.empty()) return;
  git(directory,
      {"restore", "--source", commit, "--staged", "--worktree", "--pathspec-from-file=-",
       "--pathspec-file-nul"},
      paths);
}

// Reverts a commit in the working tree and the index, without committing. Reverting a merge undoes
// its whole branch. Returns the reason if the commit cannot be reverted.
std::optional<std::string> apply_revert(const Revision& revision, const fs::path& directory) {
  constexpr std::size_t kPathsShown = 5;
  const std::string commit = checked_sha(revision.revert);
  const std::string name = short_sha(commit);
  if (try_git(directory, {"rev-parse", "--verify", "--quiet", commit + "^"}).status != 0) {
    return fmt::format("{} cannot be reverted, since the repository has no parent of it", name);
  }
  const process::CommandResult result =
      try_git(directory, {"revert", "--no-commit", "--mainline", "1", commit});
  git(directory, {"revert", "--quit"});
  if (result.status == 0) {
    if (try_git(directory, {"diff-index", "--cached", "--quiet", "HEAD"}).status != 0) return {};
    return fmt::format("reverting {} changes nothing: it is undone already", name);
  }
  const std::string unmerged =
      git(directory, {"diff-index", "--cached", "-z", "--name-only", "--diff-filter=U", "HEAD"});
  std::vector<std::string> paths;
  for (const std::string_view path : split(unmerged, '\0')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  if (paths.empty()) throw try_again("cannot revert {}: {}", name, git::git_error_message(result));
  if (const std::size_t all = paths.size(); all > kPathsShown) {
    paths.resize(kPathsShown);
    paths.push_back(fmt::format("and {} more", all - kPathsShown));
  }
  return fmt::format("reverting {} conflicts with later changes to {}", name, join(paths, ", "));
}

// Parses entries of the form "MODE WORD WORD\tPATH". `sha_word` is the index of the SHA's word.
std::vector<Pin> submodules_in(std::string_view listing, std::size_t sha_word) {
  constexpr std::string_view kGitlink = "160000 ";
  std::vector<Pin> pins;
  for (const std::string_view entry : split(listing, '\0')) {
    if (!entry.starts_with(kGitlink)) continue;
    const std::size_t tab = entry.find('\t');
    pins.push_back({std::string(entry.substr(tab + 1)),
                    std::string(split(entry.substr(0, tab), ' ').at(sha_word))});
  }
  return pins;
}

std::vector<Pin> recorded_submodules(const fs::path& directory) {
  return submodules_in(git(directory, {"ls-files", "--stage", "-z"}), 1);
}

// Returns none if the source lacks the commit.
std::vector<Pin> recorded_submodules(const fs::path& source, const std::string& commit) {
  const Arguments list{"ls-tree", "-r", "-z", "--full-tree", checked_sha(commit)};
  return submodules_in(try_git(source, list).out, 2);
}

void add_submodule_commits(const Job& job, const Revision& revision, const fs::path& source,
                           const Pin& parent, std::vector<std::string>& commits) {
  for (Pin& submodule : recorded_submodules(source, parent.commit)) {
    submodule.name = fs::path(parent.name) / submodule.name;
    const auto pin = std::ranges::find(revision.submodules, submodule.name, &Pin::name);
    if (pin != revision.submodules.end()) submodule.commit = pin->commit;
    commits.push_back(submodule.commit);
    for (const Repository& one : job.submodules) {
      if (one.name != submodule.name) continue;
      add_submodule_commits(job, revision, one.path, submodule, commits);
    }
  }
}

// `parent` is the checkout's path relative to the project's root.
std::optional<std::string> check_out_submodules(const Job& job, const Revision& revision,
                                                const fs::path& directory, const fs::path& parent,
                                                const SavedIndexes& indexes) {
  if (job.submodules.empty()) return std::nullopt;
  for (auto& [path, commit] : recorded_submodules(directory)) {
    const std::string name = parent / path;
    const auto supplied = std::ranges::find(job.submodules, name, &Repository::name);
    if (supplied == job.submodules.end()) continue;
    const auto pin = std::ranges::find(revision.submodules, name, &Pin::name);
    if (pin != revision.submodules.end()) {
      commit = checked_sha(pin->commit);
      // Record the pin, or `git submodule update` in the build would undo it.
      git(directory, {"update-index", "--cacheinfo", "160000", commit, path});
    }
    // A path may have had several repositories over time, so find the one that has the commit.
    const Arguments look_up{"cat-file", "-e", commit};
    const auto source = std::ranges::find_if(job.submodules, [&](const Repository& one) {
      return one.name == name && try_git(one.path, look_up).status == 0;
    });
    if (source == job.submodules.end()) {
      // A pinned commit is the very thing being measured, so the build cannot do without it.
      if (supplied->failure.empty() || pin != revision.submodules.end()) {
        return fmt::format("the repository of submodule {} lacks commit {}", name, commit);
      }
      // Leave the submodule empty. A reused checkout still holds the files of an earlier commit.
      indexes.refuse_links_to(directory / path);
      remove_tree(directory / path);
      fs::create_directories(directory / path);
      continue;
    }
    check_out(source->path, commit, directory / path, indexes);
    if (auto failure = check_out_submodules(job, revision, directory / path, name, indexes)) {
      return failure;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> check_out_project(const Job& job, const Revision& revision,
                                             const fs::path& directory) {
  for (const Pin& pin : revision.submodules) {
    if (std::ranges::count(job.submodules, pin.name, &Repository::name) == 0) {
      throw give_up("the job has no repository for submodule {}", pin.name);
    }
  }
  if (git::lacks_files_of(repository_path(job, ""), checked_sha(revision.commit))) {
    return fmt::format("the repository lacks some files of {}. `git fsck` in it names them",
                       short_sha(revision.commit));
  }
  const SavedIndexes indexes(directory.parent_path() / "indexes");
  check_out(repository_path(job, ""), revision.commit, directory, indexes);
  if (!revision.revert.empty()) {
    if (auto failure = apply_revert(revision, directory)) return failure;
  }
  if (!revision.overlay.commit.empty()) apply_overlay(revision, directory);
  indexes.save(directory);
  return check_out_submodules(job, revision, directory, "", indexes);
}

std::optional<std::string> check_out_companion(const Job& job, const Revision& revision,
                                               const Pin& companion, const fs::path& directory) {
  const SavedIndexes indexes(directory.parent_path().parent_path() / "indexes");
  check_out(repository_path(job, companion.name), companion.commit, directory, indexes);
  return check_out_submodules(job, revision, directory, companion.name, indexes);
}

std::vector<Repository> unfetched_submodules(const Job& job, const fs::path& directory) {
  std::vector<Repository> unfetched;
  std::ranges::copy_if(job.submodules, std::back_inserter(unfetched), [&](const Repository& one) {
    std::error_code unknown;
    return !one.failure.empty() && fs::is_directory(directory / one.name, unknown) &&
           !fs::exists(directory / one.name / ".git", unknown);
  });
  return unfetched;
}

std::vector<std::string> submodule_commits(const Job& job, const Revision& revision) {
  std::vector<std::string> commits;
  if (is_published(revision)) return commits;  // A published build has no checkout.
  const fs::path& source = repository_path(job, "");
  add_submodule_commits(job, revision, source, {"", revision.commit}, commits);
  if (revision.revert.empty()) return commits;
  // Reverting a submodule update brings back the submodule commits of its parent.
  const std::string parent = git(source, {"rev-parse", checked_sha(revision.revert) + "^"});
  add_submodule_commits(job, revision, source, {"", std::string(trim(parent))}, commits);
  return commits;
}

std::optional<std::uint64_t> commits_between(const Job& job, const std::string& one,
                                             const std::string& other) {
  const std::string range = checked_sha(one) + "..." + checked_sha(other);
  const auto count = process::parse_integers(
      try_git(repository_path(job, ""), {"rev-list", "--count", range}).out);
  return count.empty() ? std::nullopt : std::optional(count[0]);
}

}  // namespace perfsheriff::runner
