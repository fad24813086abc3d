#include "core/git/mirror.h"

#include <algorithm>
#include <array>

#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// How servers say that they lack a ref or a commit.
constexpr std::array kRefusals{"couldn't find remote ref", "not our ref", "unadvertised object"};
// git holds a ref's lock for milliseconds, so an older one was left by a crash.
constexpr auto kStaleLockAge = 1min;

std::vector<std::string> branches_and_tags() {
  return {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"};
}

// The ref tells the next fetch what we have.
std::string refspec_of(const std::string& sha) { return "+" + sha + ":refs/fetched/last"; }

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

}  // namespace

void Mirror::create() const {
  if (fs::exists(folder_)) return;
  const FileLock held = lock(folder_);
  if (fs::exists(folder_)) return;
  const fs::path draft = folder_.string() + ".new";
  fs::remove_all(draft);
  fs::create_directories(draft);
  // Not `git init`, whose defaults may be SHA-256 or reftable: libgit2 reads neither.
  for (const char* folder : {"objects/pack", "refs"}) fs::create_directories(draft / folder);
  write_file(draft / "HEAD", "ref: refs/heads/main\n");
  write_file(draft / "config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n");
  fs::rename(draft, folder_);
}

History Mirror::history() const {
  create();
  return History(folder_);
}

bool Mirror::is_shallow() const { return fs::exists(folder_ / "shallow"); }

bool Mirror::fetch(const Remote& from, const std::vector<std::string>& refspecs,
                   Depth depth) const {
  create();
  const FileLock held = lock(folder_);
  // Tags in the fetched history come along, since builds take their version from `git describe`.
  std::vector<std::string> arguments{"fetch",
                                     "--quiet",
                                     "--prune",
                                     "--update-shallow",
                                     "--no-recurse-submodules",
                                     "--no-write-fetch-head"};
  if (depth == Depth::Deepen && is_shallow()) arguments.emplace_back("--unshallow");
  arguments.insert(arguments.end(),
                   {"--", from.is_local() ? git_folder_of(from).string() : from.url});
  arguments.insert(arguments.end(), refspecs.begin(), refspecs.end());

  if (!from.is_local() && fs::is_empty(folder_ / "objects/pack")) {
    log::info("fetching {} for the first time", public_url(from.url));
  }
  const Captured result = run_git(folder_, arguments, from.credential);
  if (result.status == 0) return true;
  const auto said = [&](const char* words) { return result.err.find(words) != std::string::npos; };
  if (std::ranges::any_of(kRefusals, said)) return false;
  if (said(".lock")) remove_stale_locks(folder_);
  throw try_again("cannot fetch {}: {}", public_url(from.url), complaint_of(result));
}

// A shallow clone lacks old commits, and a partial one old files. Its origin has them.
void Mirror::fetch_what_the_clone_lacks() const {
  const fs::path clone = git_folder_of(remote_);
  if (ask_git(clone, {"rev-parse", "--is-shallow-repository"}) != "true" &&
      ask_git(clone, {"config", "--get", "remote.origin.promisor"}) != "true") {
    return;
  }
  const std::optional<std::string> origin = origin_of(remote_);
  if (!origin) return;
  try {
    fetch({*origin, remote_.credential}, branches_and_tags(), Depth::Deepen);
  } catch (const Error& error) {
    log::warning("{} is not a whole clone, and its origin cannot fill it in: {}", remote_.url,
                 error.what());
  }
}

bool Mirror::obtain(const std::string& sha) const {
  if (!is_full_sha(sha)) return false;
  const auto is_here = [&] { return history().has(sha); };
  if (is_here()) return true;
  if (remote_.is_local()) {
    fetch_what_the_clone_lacks();
    if (is_here()) return true;
  }
  // An old server gives out only what its refs reach.
  if (!fetch(remote_, {refspec_of(sha)}) && !remote_.is_local()) {
    fetch(remote_, branches_and_tags());
  }
  return is_here();
}

void Mirror::require(const std::string& sha) const {
  if (!obtain(sha)) throw missing(sha);
}

void Mirror::deepen(const std::string& sha) const {
  if (is_shallow() && remote_.is_local()) fetch_what_the_clone_lacks();
  if (is_shallow()) fetch(remote_, {refspec_of(sha)}, Depth::Deepen);
}

std::string Mirror::fetch_branch(const std::string& branch) const {
  std::string tip = peek_branch(remote_, branch);
  if (!obtain(tip)) throw try_again("the branch {} moved while it was fetched", branch);
  return tip;
}

// A name with no "~" or "^".
std::optional<std::string> Mirror::resolve_base(const std::string& name) const {
  if (obtain(name)) return name;
  if (remote_.is_local()) {
    if (auto sha = commit_named(git_folder_of(remote_), name)) return sha;
    // An incomplete clone's origin may know it.
    create();
    fetch_what_the_clone_lacks();
    return commit_named(folder_, name);
  }
  if (name != "HEAD" && !name.starts_with("refs/")) {
    fetch(remote_, branches_and_tags());
    return commit_named(folder_, name);
  }
  const std::string kept = "refs/fetched/" + short_hash(name);
  if (!ask_git({}, {"check-ref-format", "--allow-onelevel", name}) ||
      !fetch(remote_, {"+" + name + ":" + kept})) {
    return std::nullopt;
  }
  return commit_named(folder_, kept);
}

std::string Mirror::resolve(const std::string& name) const {
  // The steps back are taken here, where history is whole even if the user's clone is shallow.
  const std::size_t steps = std::min(name.find_first_of("~^"), name.size());
  std::optional<std::string> sha = resolve_base(name.substr(0, steps));
  if (sha) require(*sha);
  if (sha && steps < name.size()) {
    deepen(*sha);
    sha = commit_named(folder_, *sha + name.substr(steps));
  }
  if (!sha) throw missing(name);
  return *sha;
}

bool Mirror::is_on_a_branch_or_tag(const std::string& sha) const {
  if (!remote_.is_local()) fetch(remote_, branches_and_tags());
  const std::optional<std::string> ref =
      ask_git(remote_.is_local() ? git_folder_of(remote_) : folder_,
              {"for-each-ref", "--format=%(refname)", "--contains", sha, "refs/heads", "refs/tags",
               "refs/remotes/origin"});
  // A clone may also fetch its origin's pull requests, which are anybody's.
  return ref && std::ranges::any_of(split(*ref, '\n'), [](std::string_view name) {
           return !name.empty() && !glob_match("*/pr/*", name) && !glob_match("*/pull/*", name);
         });
}

Error Mirror::missing(const std::string& name) const {
  const bool shallow = remote_.is_local() &&
                       ask_git(remote_.url, {"rev-parse", "--is-shallow-repository"}) == "true";
  return bad_input("{} has no commit '{}'. {}", public_url(remote_.url), printable(name),
                   shallow ? "It is a shallow clone: deepen it with `git fetch --unshallow`"
                           : "Give a branch, a tag or a SHA that it has");
}

}  // namespace perfsheriff
