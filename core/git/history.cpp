#include "core/git/history.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>
#include <git2.h>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff::git {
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
  const process::CommandResult listed =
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

History::History(const std::filesystem::path& repository) : directory_(repository) {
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
    const auto parent =
        std::ranges::find_if(candidates, [&](auto& sha) { return !tried.contains(sha); });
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

std::optional<std::string> History::file(const std::string& sha, const std::string& path,
                                         std::size_t limit) const {
  constexpr int kMaxLinks = 40;  // As in Linux.
  const Handle<git_tree> tree = require_tree(repository_.get(), sha);
  std::filesystem::path open = path;  // The part that is still to be looked up.
  std::filesystem::path reached;
  for (int links = 0; !open.empty() && links <= kMaxLinks;) {
    const std::filesystem::path next = (reached / *open.begin()).lexically_normal();
    std::filesystem::path rest;
    for (auto part = std::next(open.begin()); part != open.end(); ++part) rest /= *part;
    git_tree_entry* found = nullptr;
    if (git_tree_entry_bypath(&found, tree.get(), next.c_str()) != 0) return std::nullopt;
    const Handle<git_tree_entry> entry(found, git_tree_entry_free);
    if (git_tree_entry_type(found) != GIT_OBJECT_BLOB) {
      reached = next;
      open = rest;
      continue;
    }
    git_blob* read = nullptr;
    check(git_blob_lookup(&read, repository_.get(), git_tree_entry_id(found)), "read " + path);
    const Handle<git_blob> blob(read, git_blob_free);
    std::string text(static_cast<const char*>(git_blob_rawcontent(read)),
                     std::min<std::size_t>(git_blob_rawsize(read), limit));
    if (git_tree_entry_filemode(found) != GIT_FILEMODE_LINK) {
      return rest.empty() ? std::optional(std::move(text)) : std::nullopt;
    }
    open = (rest.empty() ? reached / text : reached / text / rest).lexically_normal();
    reached.clear();
    ++links;
  }
  return std::nullopt;
}

std::vector<Submodule> History::submodules(const std::string& sha) const {
  const Handle<git_tree> tree = require_tree(repository_.get(), sha);
  const std::optional<std::string> blob = entry_at(tree.get(), ".gitmodules", GIT_OBJECT_BLOB);
  if (!blob) return {};
  std::vector<Submodule> submodules;
  for (auto& [name, settings] : read_gitmodules(directory_, *blob)) {
    const auto commit = entry_at(tree.get(), settings["path"], GIT_OBJECT_COMMIT);
    if (commit && !settings["url"].empty() && settings["update"] != "none") {
      submodules.push_back({name, settings["path"], settings["url"], *commit});
    }
  }
  return submodules;
}

namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::size_t kLongestMessage = std::size_t{64} << 10;
// How far back to search for a subject or a pull request's number: over a year of PyTorch.
constexpr int kMostAncestors = 20'000;

// The longest prefix of the text that consists of `letters`.
std::string prefix_made_of(std::string_view text, std::string_view letters) {
  return std::string(text.substr(0, text.find_first_not_of(letters)));
}

// The rest of each line that begins with `start`, after an optional "* ".
std::vector<std::string_view> rest_of_lines_starting(std::string_view start,
                                                     std::string_view message) {
  std::vector<std::string_view> found;
  for (std::string_view line : split(message, '\n')) {
    line = trim(line);
    if (line.starts_with("* ")) line.remove_prefix(2);
    if (line.starts_with(start)) found.push_back(line.substr(start.size()));
  }
  return found;
}

// Finds an ancestor of one commit by its SHA, its subject or its pull request.
class Ancestors {
 public:
  Ancestors(const std::filesystem::path& repository, const std::string& commit)
      : repository_(repository), parent_(commit + "^") {}

  std::optional<std::string> with_sha(const std::string& sha) const {
    auto full = git_output(repository_, {"rev-parse", "--verify", "--quiet", sha + "^{commit}"});
    const bool is_ancestor =
        full && git_output(repository_, {"merge-base", "--is-ancestor", *full, parent_});
    return is_ancestor ? full : std::nullopt;
  }

  // Returns the newest match, because a revert undoes the latest landing of a change.
  template <class Predicate>
  std::optional<std::string> with_subject(Predicate matches) {
    if (!log_) {
      log_ =
          git_output(repository_, {"log", "--topo-order", "--no-show-signature", "--format=%H %s",
                                   fmt::format("--max-count={}", kMostAncestors), parent_, "--"})
              .value_or("");
    }
    for (const std::string_view line : split(*log_, '\n')) {
      const std::size_t blank = line.find(' ');
      if (blank != std::string_view::npos && matches(line.substr(blank + 1))) {
        return std::string(line.substr(0, blank));
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> of_pull_request(const std::string& number) {
    if (number.empty()) return std::nullopt;
    return with_subject([&](std::string_view subject) {
      return subject.starts_with("Merge pull request #" + number + " ") ||
             subject.ends_with("(#" + number + ")");
    });
  }

 private:
  const std::filesystem::path& repository_;
  std::string parent_;
  std::optional<std::string> log_;
};

// Finds the reverted pull request's number in "Reverts OWNER/NAME#12", in "Reverted
// https://github.com/OWNER/NAME/pull/12 on behalf of …", or in the name of the Revert button's
// branch: "Merge pull request #13 from OWNER/revert-12-topic".
std::string pull_request_in(std::string_view message) {
  for (const auto& [start, mark] : {std::pair<std::string_view, std::string_view>{"Reverts ", "#"},
                                    {"Reverted ", "/pull/"},
                                    {"Merge pull request #", "/revert-"}}) {
    for (std::string_view rest : rest_of_lines_starting(start, message)) {
      if (start.starts_with("Revert")) rest = rest.substr(0, rest.find(' '));
      const std::size_t at = rest.find(mark);
      if (at != std::string_view::npos)
        return prefix_made_of(rest.substr(at + mark.size()), kDigits);
    }
  }
  return "";
}

// Extracts SUBJECT from `Revert "SUBJECT" (#13)`, or from `Back out "SUBJECT"` (Meta's tools).
std::string_view subject_quoted_in(std::string_view subject) {
  if (!subject.starts_with("Revert \"") && !subject.starts_with("Back out \"")) return {};
  const std::size_t first = subject.find('"') + 1;
  const std::size_t last = subject.rfind('"');
  return last < first ? std::string_view() : subject.substr(first, last - first);
}

}  // namespace

std::optional<std::string> commit_reverted_by(const std::filesystem::path& repository,
                                              const std::string& commit) {
  if (!is_full_sha(commit)) return std::nullopt;
  const std::string whole =
      git_output(repository, {"log", "-1", "--no-show-signature", "--format=%B", commit, "--"})
          .value_or("");
  const std::string_view message = first_bytes(whole, kLongestMessage);
  const std::string_view subject = message.substr(0, message.find('\n'));
  Ancestors ancestors(repository, commit);

  std::set<std::string> shas;
  for (const std::string_view rest : rest_of_lines_starting("This reverts commit ", message)) {
    const std::string sha = prefix_made_of(rest, kHexDigits);
    if (looks_like_sha(sha)) shas.insert(sha);
  }
  if (shas.size() > 1) return std::nullopt;
  // The SHA may not be an ancestor: a squashed pull request can name a commit of its own branch.
  if (auto original = shas.empty() ? std::nullopt : ancestors.with_sha(*shas.begin())) {
    return original;
  }
  if (to_lower(subject).find("revert") != std::string::npos) {
    if (auto original = ancestors.of_pull_request(pull_request_in(message))) return original;
  }
  const std::string_view quoted = subject_quoted_in(subject);
  if (quoted.empty()) return std::nullopt;
  // The Revert button quotes the pull request's title, and the squashed commit's subject is that
  // title followed by the number.
  return ancestors.with_subject([&](std::string_view candidate) {
    return candidate == quoted ||
           (candidate.starts_with(quoted) && candidate.substr(quoted.size()).starts_with(" (#"));
  });
}

}  // namespace perfsheriff::git
