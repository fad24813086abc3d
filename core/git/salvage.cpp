#include "core/git/salvage.h"

#include <set>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

constexpr const char* kSalvagedMarker = "salvaged";

std::string git_or_throw(const fs::path& folder, const std::vector<std::string>& arguments,
                         std::string input = {}) {
  CommandResult result = run_git(folder, arguments, std::nullopt, std::move(input));
  if (result.status == 0) return std::move(result.out);
  throw try_again("git {} failed in {}: {}", arguments[0], folder.string(), git_error_message(result));
}

// git treats the commits in the `shallow` file as roots, and never looks for their parents.
void add_to_shallow_file(const fs::path& repository, std::set<std::string> commits) {
  if (commits.empty()) return;
  const fs::path file = repository / "shallow";
  const std::string earlier = fs::exists(file) ? read_file(file) : "";
  for (const std::string_view line : split(earlier, '\n')) {
    if (!line.empty()) commits.emplace(line);
  }
  write_file(file, join(std::vector(commits.begin(), commits.end()), "\n") + '\n');
}

struct SalvagedTag {
  std::string ref;
  std::string object;
};

std::vector<SalvagedTag> tags_among(const fs::path& source, const CommitSet& commits) {
  const std::string listed =
      git_output(source,
              {"for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags"})
          .value_or("");
  std::vector<SalvagedTag> tags;
  for (const std::string_view line : split(listed, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    if (words.size() < 2 || !commits.contains(std::string(words.back()))) continue;
    tags.push_back({std::string(words[0]), std::string(words[1])});
  }
  return tags;
}

// Returns a `rev-list` exclusion for the history that the mirror already has, to avoid repacking
// it.
std::string exclusions_for(const fs::path& mirror, const History& source,
                           const std::string& commit) {
  const std::optional<std::string> last =
      git_output(mirror, {"rev-parse", "--verify", "--quiet", "refs/fetched/last"});
  const bool is_new = !History(mirror).has(commit);
  return last && is_new && source.has(*last) ? "^" + *last + '\n' : "";
}

}  // namespace

// Creates an empty bare repository, which may borrow the objects in the directory `alternate`. This
// avoids `git init`, whose defaults may be SHA-256 or reftable, since libgit2 reads neither.
void init_bare_repository(const fs::path& folder, const fs::path& alternate) {
  for (const char* part : {"objects/pack", "refs"}) fs::create_directories(folder / part);
  write_file(folder / "HEAD", "ref: refs/heads/main\n");
  write_file(folder / "config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n");
  if (!alternate.empty()) write_file(folder / "objects/info/alternates", alternate.string() + '\n');
}

// Copies a commit's history and tags into `mirror` from `source`, a local .git directory that lacks
// some objects. git refuses to serve any commit with a missing object in its history, although a
// build needs only the commit's own files.
//
// The caller must hold the mirror's lock. Does nothing if `source` lacks the commit itself.
void salvage_commit(const fs::path& source, const std::string& commit, const fs::path& mirror) {
  // Packing writes temporary files, so it runs in a scratch repository that borrows the objects.
  const fs::path view = fs::absolute(mirror) / "salvage.git";
  fs::remove_all(view);
  init_bare_repository(
      view, source / trim(git_or_throw(source, {"rev-parse", "--git-path", "objects"})));
  if (const History history(view); history.has(commit)) {
    CommitSet commits;
    history.add_ancestors(commit, commits);
    std::set<std::string> cut_off;
    for (const std::string& sha : commits) {
      if (history.is_cut_off(sha)) cut_off.insert(sha);
    }
    for (const fs::path& repository : {view, mirror}) add_to_shallow_file(repository, cut_off);
    write_file(mirror / kSalvagedMarker, "");
    git_or_throw(mirror, {"config", "gc.auto", "0"});  // gc would fail on the missing objects.
    git_or_throw(mirror, {"config", "maintenance.auto", "false"});

    std::string wanted = commit + '\n' + exclusions_for(mirror, history, commit);
    std::string updates = fmt::format("update refs/fetched/last {}\n", commit);
    for (const SalvagedTag& tag : tags_among(source, commits)) {
      wanted += tag.object + '\n';
      updates += fmt::format("update {} {}\n", tag.ref, tag.object);
    }
    // rev-list lists the objects, because pack-objects' own walk would stop at a missing tree.
    git_or_throw(
        view,
        {"pack-objects", "--quiet", "--non-empty", fs::absolute(mirror) / "objects/pack/pack"},
        git_or_throw(view, {"rev-list", "--objects", "--missing=allow-any", "--stdin"}, wanted));
    git_or_throw(mirror, {"update-ref", "--stdin"}, updates);
  }
  fs::remove_all(view);
}

bool was_salvaged(const fs::path& mirror) { return fs::exists(mirror / kSalvagedMarker); }

bool lacks_files_of(const fs::path& mirror, const std::string& commit) {
  if (!was_salvaged(mirror)) return false;
  const std::optional<std::string> absent =
      git_output(mirror, {"-c", "safe.directory=*", "rev-list", "--quiet", "--objects", "--no-walk",
                       "--missing=print", commit, "--"});
  return absent.value_or("").starts_with('?');
}

}  // namespace perfsheriff
