#include "core/git/mirror.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/git/program.h"
#include "core/model/build.h"

namespace perfsheriff::git {
namespace {

constexpr const char* kSalvagedMarker = "salvaged";

std::string git_or_throw(const fs::path& directory, const std::vector<std::string>& arguments,
                         std::string input = {}) {
  process::CommandResult result = run_git(directory, arguments, std::nullopt, std::move(input));
  if (result.status == 0) return std::move(result.out);
  throw try_again("git {} failed in {}: {}", arguments[0], directory.string(),
                  git_error_message(result));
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

// Creates an empty bare repository, which may borrow the objects in the directory `alternate`. This
// avoids `git init`, whose defaults may be SHA-256 or reftable, since libgit2 reads neither.
void init_bare_repository(const fs::path& directory, const fs::path& alternate = {}) {
  for (const char* part : {"objects/pack", "refs"}) fs::create_directories(directory / part);
  write_file(directory / "HEAD", "ref: refs/heads/main\n");
  write_file(directory / "config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n");
  if (!alternate.empty())
    write_file(directory / "objects/info/alternates", alternate.string() + '\n');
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
  init_bare_repository(view,
                       source / trim(git_or_throw(source, {"rev-parse", "--git-path", "objects"})));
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

// The errors of a server that lacks a ref or a commit.
constexpr std::array kMissingRefErrors{"couldn't find remote ref", "not our ref",
                                       "unadvertised object"};
// The errors of a fetch from a repository that lacks an object in the requested history.
constexpr std::array kMissingObjectErrors{"corruption on the remote side",
                                          "did not send all necessary objects"};
// git holds a ref's lock for milliseconds, so an older one was left by a crash.
constexpr auto kStaleLockAge = 1min;

std::vector<std::string> branches_and_tags() {
  return {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
}

// Fetches into a ref, so that the next fetch can tell the server what we already have.
std::string fetch_refspec(const std::string& sha) { return "+" + sha + ":refs/fetched/last"; }

FileLock lock(const fs::path& mirror) { return FileLock::acquire(mirror.string() + ".lock"); }

void remove_stale_locks(const fs::path& mirror) {
  const auto cutoff = fs::file_time_type::clock::now() - kStaleLockAge;
  std::error_code gone;
  for (fs::recursive_directory_iterator entry(mirror, gone), end; entry != end;
       entry.increment(gone)) {
    if (entry->path().extension() == ".lock" && entry->last_write_time(gone) < cutoff) {
      fs::remove(entry->path(), gone);
    }
  }
}

// The .git directory of a remote that is a path or a file URL.
std::optional<fs::path> local_git_dir(const Remote& remote) {
  constexpr std::string_view kScheme = "file://";
  if (remote.is_local()) return find_git_dir(remote);
  if (!remote.url.starts_with(kScheme)) return std::nullopt;
  const std::string path = remote.url.substr(kScheme.size());
  return fs::is_directory(path) ? std::optional(find_git_dir({path})) : std::nullopt;
}

std::vector<std::string> refs_containing(const fs::path& repository, const std::string& sha) {
  const std::string listed =
      git_output(repository, {"for-each-ref", "--format=%(refname)", "--contains", sha,
                              "refs/heads", "refs/tags", "refs/remotes/origin"})
          .value_or("");
  std::vector<std::string> refs;
  for (const std::string_view name : split(listed, '\n')) {
    if (!name.empty()) refs.emplace_back(name);
  }
  return refs;
}

// Also accepts the output of `git describe`, such as "v1.2-3-g1a2b3c4".
bool may_be_short_sha(std::string_view name) {
  constexpr std::size_t kShortest = 4;  // git's minimum.
  if (const std::size_t mark = name.rfind("-g"); mark != std::string_view::npos) {
    name.remove_prefix(mark + 2);
  }
  return name.size() >= kShortest && is_hex(to_lower(name));
}

}  // namespace

bool was_salvaged(const fs::path& mirror) { return fs::exists(mirror / kSalvagedMarker); }

bool lacks_files_of(const fs::path& mirror, const std::string& commit) {
  if (!was_salvaged(mirror)) return false;
  const std::optional<std::string> absent =
      git_output(mirror, {"-c", "safe.directory=*", "rev-list", "--quiet", "--objects", "--no-walk",
                          "--missing=print", commit, "--"});
  return absent.value_or("").starts_with('?');
}

void Mirror::create() const {
  if (fs::exists(directory_)) return;
  const FileLock held = lock(directory_);
  if (fs::exists(directory_)) return;
  const fs::path temporary = directory_.string() + ".new";
  fs::remove_all(temporary);
  init_bare_repository(temporary);
  fs::rename(temporary, directory_);
}

History Mirror::history() const {
  create();
  return History(directory_);
}

bool Mirror::is_shallow() const { return fs::exists(directory_ / "shallow"); }

bool Mirror::fetch(const Remote& from, const std::vector<std::string>& refspecs,
                   Depth depth) const {
  create();
  const FileLock held = lock(directory_);
  // No --no-tags: builds take their version from `git describe`, which needs the tags.
  std::vector<std::string> arguments{"fetch",
                                     "--quiet",
                                     "--prune",
                                     "--update-shallow",
                                     "--no-recurse-submodules",
                                     "--no-write-fetch-head"};
  if (depth == Depth::Deepen && is_shallow()) arguments.emplace_back("--unshallow");
  arguments.insert(arguments.end(),
                   {"--", from.is_local() ? find_git_dir(from).string() : from.url});
  arguments.insert(arguments.end(), refspecs.begin(), refspecs.end());

  if (!from.is_local() && fs::is_empty(directory_ / "objects/pack")) {
    log::info("fetching {} for the first time", public_url(from.url));
  }
  const process::CommandResult result = run_git(directory_, arguments, from.credential);
  if (result.status == 0) return true;
  const auto error_contains = [&](const char* words) {
    return result.err.find(words) != std::string::npos;
  };
  if (std::ranges::any_of(kMissingRefErrors, error_contains)) return false;
  if (error_contains(".lock")) remove_stale_locks(directory_);
  throw try_again("cannot fetch {}: {}", public_url(from.url), git_error_message(result));
}

bool Mirror::fetch_commit(const std::string& sha, Depth depth) const {
  try {
    return fetch(remote_, {fetch_refspec(sha)}, depth);
  } catch (const Error& error) {
    const auto error_contains = [&](const char* words) {
      return std::string_view(error.what()).find(words) != std::string_view::npos;
    };
    const std::optional<fs::path> source = std::ranges::any_of(kMissingObjectErrors, error_contains)
                                               ? local_git_dir(remote_)
                                               : std::nullopt;
    if (!source) throw;
    if (!was_salvaged(directory_)) {
      log::warning("{} lacks some objects. Only the commits that need them cannot be built",
                   remote_.url);
    }
    const FileLock held = lock(directory_);
    salvage_commit(*source, sha, directory_);
    return true;
  }
}

std::optional<Remote> Mirror::origin_of_incomplete_clone() const {
  if (!remote_.is_local()) return std::nullopt;
  const fs::path clone = find_git_dir(remote_);
  if (git_output(clone, {"rev-parse", "--is-shallow-repository"}) != "true" &&
      git_output(clone, {"config", "--get", "remote.origin.promisor"}) != "true") {
    return std::nullopt;
  }
  const std::optional<std::string> origin = find_origin_url(remote_);
  return origin ? std::optional(Remote{*origin, remote_.credential}) : std::nullopt;
}

// A shallow clone lacks old commits, and a partial one old files. Its origin has them.
void Mirror::fetch_from_clone_origin(const std::string& sha) const {
  const std::optional<Remote> origin = origin_of_incomplete_clone();
  if (!origin) return;
  try {
    if (fetch(*origin, {fetch_refspec(sha)}, Depth::Deepen)) return;
    // The commit was never pushed, and its ancestors may be on any of the origin's branches.
    fetch(*origin, branches_and_tags(), Depth::Deepen);
  } catch (const Error& error) {
    log::warning("{} is not a whole clone, and its origin cannot fill it in: {}", remote_.url,
                 error.what());
  }
}

// The index is treeless because the files of a large project's thousands of branches take
// gigabytes.
fs::path Mirror::fetch_commit_index() const {
  create();
  const FileLock held = lock(directory_);
  const fs::path index = directory_ / "commits.git";
  // The mirror's objects are the index's alternate, so they are not fetched again.
  init_bare_repository(index, "../../objects");
  if (is_shallow()) write_file(index / "shallow", read_file(directory_ / "shallow"));
  // These settings are not saved, because the URL may contain a password, and because later
  // commands must not fetch missing objects on demand.
  std::vector<std::string> arguments{"-c",
                                     "remote.index.url=" + remote_.url,
                                     "-c",
                                     "remote.index.promisor=true",
                                     "-c",
                                     "remote.index.partialCloneFilter=tree:0",
                                     "fetch",
                                     "--quiet",
                                     "--prune",
                                     "--update-shallow",
                                     "--no-write-fetch-head",
                                     "index"};
  std::ranges::copy(branches_and_tags(), std::back_inserter(arguments));
  const process::CommandResult result = run_git(index, arguments, remote_.credential);
  if (result.status == 0) return index;
  fs::remove_all(index);  // It holds nothing that cannot be fetched again.
  throw try_again("cannot fetch {}: {}", public_url(remote_.url), git_error_message(result));
}

bool Mirror::obtain(const std::string& sha) const {
  if (!is_full_sha(sha)) return false;
  const auto is_here = [&] { return history().has(sha); };
  if (is_here()) return true;
  fetch_from_clone_origin(sha);
  if (is_here()) return true;
  if (!fetch_commit(sha) && !remote_.is_local()) {
    // An old server refuses a fetch by SHA, so fetch a ref that contains the commit.
    const std::vector<std::string> refs = refs_containing(fetch_commit_index(), sha);
    if (!refs.empty()) fetch(remote_, {fetch_refspec(refs.front())});
  }
  return is_here();
}

void Mirror::require(const std::string& sha) const {
  if (!obtain(sha)) throw missing_commit_error(sha);
  if (!lacks_files_of(directory_, sha)) return;
  // The repository may have been repaired since.
  if (const std::optional<fs::path> source = local_git_dir(remote_)) {
    const FileLock held = lock(directory_);
    salvage_commit(*source, sha, directory_);
  }
}

void Mirror::deepen(const std::string& sha) const {
  if (is_shallow()) fetch_from_clone_origin(sha);
  if (is_shallow()) fetch_commit(sha, Depth::Deepen);
}

std::string Mirror::fetch_branch(const std::string& branch) const {
  std::string tip = read_branch_tip(remote_, branch);
  if (!obtain(tip)) throw try_again("the branch {} moved while it was fetched", branch);
  return tip;
}

// Fetches the history of that one commit, and no other branch's.
std::optional<std::string> Mirror::resolve_on_server(const std::string& name) const {
  const std::vector<RemoteRef> refs = list_refs(remote_);
  for (const char* start : {"refs/", "refs/tags/", "refs/heads/"}) {  // In git's own order.
    const auto ref = std::ranges::find(refs, start + name, &RemoteRef::name);
    if (ref == refs.end() || !obtain(ref->commit)) continue;
    if (ref->name.starts_with("refs/tags/")) fetch(remote_, {"+" + ref->name + ":" + ref->name});
    return ref->commit;
  }
  if (!may_be_short_sha(name)) return std::nullopt;
  create();
  if (auto sha = rev_parse_commit(directory_, name)) return sha;
  // Most short SHAs are on the default branch, so try that before the index.
  if (resolve_base("HEAD")) {
    if (auto sha = rev_parse_commit(directory_, name)) return sha;
  }
  std::optional<std::string> sha = rev_parse_commit(fetch_commit_index(), name);
  return sha && obtain(*sha) ? sha : std::nullopt;
}

// Resolves a name that has no "~" or "^".
std::optional<std::string> Mirror::resolve_base(const std::string& name) const {
  if (obtain(name)) return name;
  if (remote_.is_local()) {
    if (auto sha = rev_parse_commit(find_git_dir(remote_), name)) return sha;
    const std::optional<Remote> origin = origin_of_incomplete_clone();
    try {
      return origin ? Mirror(directory_, *origin).resolve_base(name) : std::nullopt;
    } catch (const Error& error) {
      log::warning("{} is not a whole clone, and its origin cannot be asked: {}", remote_.url,
                   error.what());
      return std::nullopt;
    }
  }
  if (name != "HEAD" && !name.starts_with("refs/")) return resolve_on_server(name);
  // Resolve the name locally, because only a fetch by SHA can salvage a repository that lacks
  // objects.
  if (const std::optional<fs::path> source = local_git_dir(remote_)) {
    std::optional<std::string> sha = rev_parse_commit(*source, name);
    return sha && obtain(*sha) ? sha : std::nullopt;
  }
  const std::string kept = "refs/fetched/" + short_hash(name);
  if (!git_output({}, {"check-ref-format", "--allow-onelevel", name}) ||
      !fetch(remote_, {"+" + name + ":" + kept})) {
    return std::nullopt;
  }
  return rev_parse_commit(directory_, kept);
}

std::string Mirror::resolve(const std::string& name) const {
  // A "~" or "^" suffix is resolved in the mirror, which can have the full history even if the
  // user's clone is shallow.
  const std::size_t steps = std::min(name.find_first_of("~^"), name.size());
  std::optional<std::string> sha = resolve_base(name.substr(0, steps));
  if (sha) require(*sha);
  if (sha && steps < name.size()) {
    deepen(*sha);
    sha = rev_parse_commit(directory_, *sha + name.substr(steps));
  }
  if (!sha) throw missing_commit_error(name);
  return *sha;
}

bool Mirror::is_on_a_branch_or_tag(const std::string& sha) const {
  const std::optional<fs::path> directory = local_git_dir(remote_);
  const std::vector<std::string> refs =
      refs_containing(directory ? *directory : fetch_commit_index(), sha);
  // A clone may also have refs for its origin's pull requests. Anybody can create those.
  return std::ranges::any_of(refs, [](const std::string& name) {
    return !glob_match("*/pr/*", name) && !glob_match("*/pull/*", name);
  });
}

void Mirror::write_files(const std::string& sha, const std::string& path,
                         const fs::path& directory) const {
  const std::string tree = sha + ":" + (path == "." ? "" : path);
  if (git_output(directory_, {"cat-file", "-t", tree}) != "tree") {
    throw bad_input("commit {} has no directory '{}'", short_sha(sha), printable(path));
  }
  fs::create_directories(directory);
  const FileLock held = lock(directory_);
  // With an old index, git would assume that the previous call's files exist.
  fs::remove(directory_ / "index");
  const process::CommandResult done = run_git(
      directory_,
      {"--git-dir=.", "--work-tree", fs::absolute(directory), "read-tree", "--reset", "-u", tree});
  fs::remove(directory_ / "index");
  if (done.status != 0) {
    throw try_again("cannot check out {} in {}: {}", short_sha(sha), directory.string(),
                    git_error_message(done));
  }
}

Error Mirror::missing_commit_error(const std::string& name) const {
  const bool shallow = remote_.is_local() &&
                       git_output(remote_.url, {"rev-parse", "--is-shallow-repository"}) == "true";
  return bad_input("{} has no commit '{}'. {}", public_url(remote_.url), printable(name),
                   shallow ? "It is a shallow clone: deepen it with `git fetch --unshallow`"
                           : "Give a branch, a tag or a SHA that it has");
}

}  // namespace perfsheriff::git
