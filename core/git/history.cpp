#include "core/git/history.h"

#include <algorithm>
#include <array>
#include <map>

#include <git2.h>

#include "core/base/digits.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kShaLength = 40;

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

void check(int status, std::string_view action) {
  if (status >= 0) return;
  const git_error* error = git_error_last();
  throw give_up("cannot {}: {}", action, error != nullptr ? error->message : "unknown error");
}

std::string oid_to_hex(const git_oid* id) {
  std::array<char, kShaLength + 1> text{};
  return git_oid_tostr(text.data(), text.size(), id);
}

// Null if there is no such commit.
Handle<git_commit> find_commit(git_repository* repository, const std::string& sha) {
  git_commit* commit = nullptr;
  git_oid id;
  if (is_full_sha(sha) && git_oid_fromstr(&id, sha.c_str()) == 0) {
    const int status = git_commit_lookup(&commit, repository, &id);
    if (status != GIT_ENOTFOUND) check(status, "read commit " + sha);
  }
  return {commit, git_commit_free};
}

Handle<git_commit> require_commit(git_repository* repository, const std::string& sha) {
  Handle<git_commit> commit = find_commit(repository, sha);
  if (!commit) throw give_up("{} has no commit {}", git_repository_path(repository), sha);
  return commit;
}

Handle<git_tree> require_tree(git_repository* repository, const std::string& sha) {
  git_tree* tree = nullptr;
  check(git_commit_tree(&tree, require_commit(repository, sha).get()), "read the files of " + sha);
  return {tree, git_tree_free};
}

// The id of the object at `path`, if it has the given type.
std::optional<std::string> entry_at(const git_tree* tree, const std::string& path,
                                    git_object_t type) {
  git_tree_entry* found = nullptr;
  if (git_tree_entry_bypath(&found, tree, path.c_str()) != 0) return std::nullopt;
  const Handle<git_tree_entry> entry(found, git_tree_entry_free);
  if (git_tree_entry_type(found) != type) return std::nullopt;
  return oid_to_hex(git_tree_entry_id(found));
}

// Returns each submodule's settings by its name. This runs git, because libgit2 can read a
// configuration only from a file, not from a blob.
auto read_gitmodules(const std::filesystem::path& repository, const std::string& blob) {
  constexpr std::string_view kSection = "submodule.";
  const CommandResult listed =
      run_git(repository, {"config", "--no-includes", "--null", "--list", "--blob", blob});
  std::map<std::string, std::map<std::string, std::string>> sections;
  for (std::string_view setting : split(listed.out, '\0')) {
    if (!setting.starts_with(kSection)) continue;
    setting.remove_prefix(kSection.size());
    const std::size_t end = setting.find('\n');
    const std::size_t dot = setting.rfind('.', end);
    if (end == std::string_view::npos || dot == std::string_view::npos) continue;
    const std::string key(setting.substr(dot + 1, end - dot - 1));
    sections[std::string(setting.substr(0, dot))][key] = setting.substr(end + 1);
  }
  return sections;
}

}  // namespace

bool is_full_sha(std::string_view text) { return text.size() == kShaLength && is_hex(text); }

History::History(const std::filesystem::path& repository) : folder_(repository) {
  static const int started = git_libgit2_init();
  check(started, "start libgit2");
  git_repository* opened = nullptr;
  check(
      git_repository_open_ext(&opened, repository.c_str(), GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr),
      "open " + repository.string());
  repository_.reset(opened, git_repository_free);
}

bool History::has(const std::string& sha) const {
  return find_commit(repository_.get(), sha) != nullptr;
}

Commit History::commit(const std::string& sha) const {
  const Handle<git_commit> commit = require_commit(repository_.get(), sha);
  const git_signature* author = git_commit_author(commit.get());
  const char* subject = git_commit_summary(commit.get());
  return {.sha = sha,
          .subject = subject != nullptr ? subject : "",
          .author_name = author->name,
          .author_email = author->email,
          .time = Time(std::chrono::seconds(git_commit_time(commit.get())))};
}

std::vector<std::string> History::parents(const std::string& sha) const {
  const Handle<git_commit> commit = require_commit(repository_.get(), sha);
  std::vector<std::string> parents;
  for (unsigned index = 0; index < git_commit_parentcount(commit.get()); ++index) {
    std::string parent = oid_to_hex(git_commit_parent_id(commit.get(), index));
    if (has(parent)) parents.push_back(std::move(parent));
  }
  return parents;
}

bool History::is_cut_off(const std::string& sha) const {
  return parents(sha).size() < git_commit_parentcount(require_commit(repository_.get(), sha).get());
}

std::vector<std::string> History::first_parents(const std::string& tip, std::size_t count) const {
  std::vector<std::string> line;
  for (std::vector next{tip}; !next.empty() && line.size() < count; next = parents(line.back())) {
    line.push_back(next.front());
  }
  std::ranges::reverse(line);
  return line;
}

std::string History::as_of(const std::string& tip, Time time) const {
  std::string sha = tip;
  while (commit(sha).time > time) {
    const std::vector<std::string> earlier = parents(sha);
    if (earlier.empty()) break;
    sha = earlier.front();
  }
  return sha;
}

void History::add_ancestors(const std::string& tip, CommitSet& set) const {
  std::vector<std::string> open{tip};
  while (!open.empty()) {
    const auto [sha, is_new] = set.insert(std::move(open.back()));
    open.pop_back();
    if (is_new) std::ranges::move(parents(*sha), std::back_inserter(open));
  }
}

// A depth-first search that tries first parents first. When it reaches `from`, the stack is the
// path.
std::vector<std::string> History::path(const std::string& from, const std::string& to) const {
  std::vector<std::string> stack{to};
  CommitSet tried;
  while (!stack.empty() && stack.back() != from) {
    const std::vector<std::string> candidates = parents(stack.back());
    const auto parent = std::ranges::find_if(candidates, [&](auto& sha) { return !tried.contains(sha); });
    if (parent == candidates.end()) {
      stack.pop_back();
    } else {
      tried.insert(*parent);
      stack.push_back(*parent);
    }
  }
  std::ranges::reverse(stack);
  return stack;
}

std::optional<std::string> History::merge_base(const std::string& one,
                                               const std::string& other) const {
  CommitSet ancestors;
  add_ancestors(one, ancestors);
  std::vector<std::string> common;  // The first common ancestors on each path from `other`.
  CommitSet seen;
  for (std::vector open{other}; !open.empty();) {
    const auto [sha, is_new] = seen.insert(std::move(open.back()));
    open.pop_back();
    if (!is_new) continue;
    if (ancestors.contains(*sha)) {
      common.push_back(*sha);
    } else {
      std::ranges::move(parents(*sha), std::back_inserter(open));
    }
  }
  if (common.empty()) return std::nullopt;
  if (common.size() == 1) return common.front();

  CommitSet older;
  for (const std::string& sha : common) {
    for (const std::string& parent : parents(sha)) add_ancestors(parent, older);
  }
  return *std::ranges::find_if(common, [&](auto& sha) { return !older.contains(sha); });
}

std::vector<std::string> History::changed_paths(const std::string& before,
                                                const std::string& after) const {
  git_repository* repository = repository_.get();
  git_diff_options options;
  check(git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION), "start a diff");
  options.flags = GIT_DIFF_INCLUDE_TYPECHANGE;
  options.ignore_submodules = GIT_SUBMODULE_IGNORE_NONE;  // Overrides the user's settings.
  git_diff* made = nullptr;
  check(git_diff_tree_to_tree(&made, repository, require_tree(repository, before).get(),
                              require_tree(repository, after).get(), &options),
        "compare " + before + " with " + after);
  const Handle<git_diff> diff(made, git_diff_free);
  std::vector<std::string> paths(git_diff_num_deltas(made));
  for (std::size_t index = 0; index < paths.size(); ++index) {
    paths[index] = git_diff_get_delta(made, index)->new_file.path;
  }
  return paths;
}

std::optional<std::string> History::first_to_restore(const std::string& before,
                                                     std::span<const std::string> paths,
                                                     std::span<const std::string> later) const {
  const auto contents_at = [&](const std::string& sha) {
    const Handle<git_tree> tree = require_tree(repository_.get(), sha);
    std::vector<std::optional<std::string>> contents;
    for (const std::string& path : paths) {
      const auto blob = entry_at(tree.get(), path, GIT_OBJECT_BLOB);
      contents.push_back(blob ? blob : entry_at(tree.get(), path, GIT_OBJECT_COMMIT));
    }
    return contents;
  };
  const auto original = contents_at(before);
  for (const std::string& sha : later) {
    if (!std::ranges::equal(contents_at(sha), original, std::not_equal_to())) return sha;
  }
  return std::nullopt;
}

std::vector<Submodule> History::submodules(const std::string& sha) const {
  const Handle<git_tree> tree = require_tree(repository_.get(), sha);
  const std::optional<std::string> blob = entry_at(tree.get(), ".gitmodules", GIT_OBJECT_BLOB);
  if (!blob) return {};
  std::vector<Submodule> submodules;
  for (auto& [name, settings] : read_gitmodules(folder_, *blob)) {
    const auto commit = entry_at(tree.get(), settings["path"], GIT_OBJECT_COMMIT);
    if (commit && !settings["url"].empty() && settings["update"] != "none") {
      submodules.push_back({name, settings["path"], settings["url"], *commit});
    }
  }
  return submodules;
}

}  // namespace perfsheriff
