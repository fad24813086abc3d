#include "bot/sources/git/submodules.h"

#include <algorithm>
#include <optional>
#include <set>

#include "bot/report/markdown.h"
#include "bot/sources/git/mirrors.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/mirror.h"
#include "core/git/pin_file.h"

namespace perfsheriff::sources {
namespace {

// Bounds the recursion, since pins can make a submodule contain itself.
constexpr int kDeepestNesting = 16;

// True for a path, a file URL, or "HELPER::ADDRESS", which runs a local program.
bool is_on_this_machine(const git::Remote& remote) {
  const std::string& url = remote.url;
  return remote.is_local() || url.starts_with("file:") ||
         (url.find(':') == url.find("::") && url.find(':') < url.find('['));
}

// The URLs to try, in order. An SSH address needs a key even for a public repository, and GitHub no
// longer speaks git://, so both are also tried over HTTPS, as actions/checkout does.
std::vector<std::string> candidate_urls(const Config& config, const std::string& url,
                                        const std::string& parent_url) {
  const std::optional<report::HostedRepository> hosted = report::hosted_repository(url);
  if (!hosted || url.starts_with("https://") || is_on_this_machine({url})) return {url};
  std::string server = "https://" + hosted->host;
  // The configured server may have a port of its own.
  if (const std::string ours = git_server_url(config);
      ours.find("://" + hosted->host + ":") != std::string::npos) {
    server = ours;
  }
  const std::string web = fmt::format("{}/{}.git", server, hosted->name);
  const bool web_first =
      url.starts_with("git://") || git::public_url(parent_url).starts_with(server + "/");
  return web_first ? std::vector{web, url} : std::vector{url, web};
}

// The git directory of the user's own checkout of a submodule, if there is one.
fs::path find_users_clone(const fs::path& parents_clone, const git::Submodule& submodule) {
  if (parents_clone.empty() || submodule.name.starts_with('/') ||
      submodule.name.find("..") != std::string::npos) {
    return {};
  }
  fs::path clone = parents_clone / "modules" / submodule.name;
  return fs::exists(clone / "HEAD") ? clone : fs::path();
}

// Whether a fetch into this mirror has ever succeeded.
bool has_ever_fetched(const git::Mirror& mirror) {
  return fs::exists(mirror.directory()) && !fs::is_empty(mirror.directory() / "objects/pack");
}

// Matches the messages with which GitHub, GitLab and SSH deny access. Retrying will not help.
bool is_access_denied(std::string_view complaint) {
  const std::string lower = to_lower(complaint);
  return std::ranges::any_of(
      names("permission denied", "not found", "could not be found", "authentication failed",
            "terminal prompts disabled", "host key verification failed"),
      [&](std::string_view words) { return lower.find(words) != std::string::npos; });
}

void add_fetched(const Config& config, const git::Mirror& mirror, const std::string& commit,
                 const std::string& prefix, int depth, std::map<std::string, bool>& fetched) {
  for (const git::Submodule& submodule : mirror.history().submodules(commit)) {
    const std::string path = prefix + submodule.path;
    if (!is_selected(config.project.recipe.submodules, path)) continue;
    const git::Mirror inner = submodule_mirror(config, path, "");
    fetched[path] = inner.history().has(submodule.commit);
    if (fetched[path] && depth + 1 < kDeepestNesting) {
      add_fetched(config, inner, submodule.commit, path + "/", depth + 1, fetched);
    }
  }
}

// Returns the first error if no address answers, or else an empty string.
std::string probe_addresses(const Config& config, const std::vector<std::string>& addresses) {
  std::string complaint;
  for (const std::string& address : addresses) {
    try {
      git::probe(remote_at(config, address));
      return {};
    } catch (const Error& error) {
      if (complaint.empty()) complaint = error.what();
    }
  }
  return complaint;
}

}  // namespace

bool is_selected(std::span<const std::string> globs, const std::string& path) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return glob_match(glob, path) || glob_match(glob + "/*", path) || glob.starts_with(path + "/");
  });
}

std::string submodule_base(const git::Remote& remote) {
  if (!remote.is_local() || !fs::exists(remote.url)) return remote.url;
  return git::find_origin_url(remote).value_or(remote.url);
}

// A repository whose submodules are to be fetched.
struct SubmoduleFetcher::Parent {
  git::Mirror mirror;
  std::string commit;
  std::string prefix;    // Its path from the project's root, with a trailing slash.
  fs::path users_clone;  // The git directory of the user's own checkout of it, if there is one.
  int depth = 0;
};

void SubmoduleFetcher::fetch_for(const Build& build) {
  fetch_from_root({.mirror = project_mirror(config_), .commit = build.revision.commit}, build);
}

void SubmoduleFetcher::fetch_for_companion(const Pin& companion, const Build& build) {
  fetch_from_root({.mirror = companion_mirror(config_, companion.name),
                   .commit = companion.commit,
                   .prefix = companion.name + "/"},
                  build);
}

void SubmoduleFetcher::fetch_from_root(Parent root, const Build& build) {
  if (build.recipe.submodules.empty() ||
      git::lacks_files_of(root.mirror.directory(), root.commit) ||
      root.mirror.history().submodules(root.commit).empty()) {
    return;
  }
  const git::Remote& remote = root.mirror.remote();
  if (remote.is_local()) root.users_clone = git::find_git_dir(remote);
  fetch_below(root, build);
}

void SubmoduleFetcher::fetch_below(const Parent& parent, const Build& build) {
  const std::vector<Pin>& pins = build.revision.submodules;
  for (const git::Submodule& submodule : parent.mirror.history().submodules(parent.commit)) {
    const std::string path = parent.prefix + submodule.path;
    const auto pin = std::ranges::find(pins, path, &Pin::name);
    if (pin == pins.end() && !is_selected(build.recipe.submodules, path)) continue;
    const std::string url =
        git::submodule_url(submodule_base(parent.mirror.remote()), submodule.url);
    const Parent child{.mirror = submodule_mirror(config_, path, url),
                       .commit = pin != pins.end() ? pin->commit : submodule.commit,
                       .prefix = path + "/",
                       .users_clone = find_users_clone(parent.users_clone, submodule),
                       .depth = parent.depth + 1};
    auto known = std::ranges::find(found_, path, &Repository::name);
    if (known == found_.end()) known = found_.insert(known, {path, child.mirror.directory()});
    if (const std::string failure = obtain(parent, child, *known); !failure.empty()) {
      known->failure = redact(failure);
    } else if (child.depth < kDeepestNesting) {
      fetch_below(child, build);
    }
  }
}

std::string SubmoduleFetcher::obtain(const Parent& parent, const Parent& child,
                                     Repository& repository) {
  if (child.mirror.history().has(child.commit)) return {};
  const git::Remote& remote = child.mirror.remote();
  std::vector<std::string> addresses;
  // Try the user's clone first. It needs no network, and has commits that were never pushed.
  if (!child.users_clone.empty()) addresses.push_back(child.users_clone);
  // As in git itself, a remote repository may not have a submodule that points into this machine.
  const bool allowed = !is_on_this_machine(remote) || is_on_this_machine(parent.mirror.remote());
  if (allowed) {
    std::ranges::copy(candidate_urls(config_, remote.url, submodule_base(parent.mirror.remote())),
                      std::back_inserter(addresses));
  }

  std::vector<std::string> complaints;
  for (const std::string& address : addresses) {
    if (!failures_.contains(address)) {
      try {
        if (git::Mirror(child.mirror.directory(), remote_at(config_, address))
                .obtain(child.commit)) {
          return {};
        }
        if (address == child.users_clone) continue;
        return fmt::format("{} has no commit {}", git::public_url(address),
                           short_sha(child.commit));
      } catch (const Error& error) {
        failures_[address] = error.what();
      }
    }
    complaints.push_back(failures_[address]);
  }
  if (!allowed) return fmt::format("{} is on this machine, and the project is not", remote.url);
  repository.failure_may_pass = has_ever_fetched(child.mirror) && !is_on_this_machine(remote) &&
                                !std::ranges::all_of(complaints, is_access_denied);
  return join(complaints, "; ");
}

std::map<std::string, bool> fetched_submodules(const Config& config, const git::Mirror& mirror,
                                               const std::string& commit,
                                               const std::string& prefix) {
  std::map<std::string, bool> fetched;
  add_fetched(config, mirror, commit, prefix, 0, fetched);
  return fetched;
}

bool may_hold_submodule(const Config& config, const Revision& revision, const std::string& path) {
  const auto lies_in = [&](const PinFile& pin) { return path.starts_with(pin.companion + "/"); };
  if (std::ranges::any_of(config.project.recipe.pin_files, lies_in)) return true;
  return std::ranges::any_of(project_mirror(config).history().submodules(revision.commit),
                             [&](const git::Submodule& one) {
                               return path == one.path || path.starts_with(one.path + "/");
                             });
}

std::vector<std::string> probe_submodules(const Config& config, const std::string& commit) {
  const git::Mirror mirror = project_mirror(config);
  const git::Remote& project = mirror.remote();
  const fs::path users_clone = project.is_local() ? git::find_git_dir(project) : fs::path();
  const fs::path directory = project.is_local() ? users_clone : mirror.directory();
  std::vector<git::Submodule> submodules;
  try {
    const git::History history(directory);
    submodules = history.submodules(
        history.has(commit) ? commit
                            : git::rev_parse_commit(directory, "refs/fetched/last").value_or(""));
  } catch (const Error& error) {
    log::debug("the submodules are not known yet: {}", error.what());
  }

  std::vector<std::string> sentences;
  const std::string base = submodule_base(project);
  for (const git::Submodule& submodule : submodules) {
    const std::string url = git::submodule_url(base, submodule.url);
    if (!is_selected(config.project.recipe.submodules, submodule.path) ||
        !find_users_clone(users_clone, submodule).empty() ||
        (is_on_this_machine({url}) && !is_on_this_machine(project))) {
      continue;
    }
    const std::string complaint = probe_addresses(config, candidate_urls(config, url, base));
    if (complaint.empty()) continue;
    sentences.push_back(fmt::format(
        "the submodule {} stays empty, which stops a build that needs it. If none does, leave it "
        "out of project.submodules: {}",
        submodule.path, complaint));
  }
  return sentences;
}

namespace {

// A pin file in one commit of the repository that holds it.
struct PinPlace {
  git::History history;
  std::string commit;
  std::string path;
  std::string repository;  // As BuildPart::name.

  std::string prefix() const { return repository.empty() ? "" : repository + "/"; }
  std::string origin() const {
    return fmt::format("{}{} at {}", prefix(), path, short_sha(commit));
  }

  std::optional<git::PinText> read(const PinFile& pin) const {
    std::optional<std::string> bytes = history.file(commit, path, git::kLargestPinFile + 1);
    if (!bytes) return std::nullopt;
    return git::parse_pin_file(std::move(*bytes), pin.pattern, origin());
  }
};

// The project's commit from which the build's checkout has the pin.
std::string commit_with_pin(const PinFile& pin, const Revision& revision,
                            const git::History& history) {
  const auto is_overlaid = [&](const std::string& glob) { return glob_match(glob, pin.file); };
  if (std::ranges::any_of(revision.overlay.globs, is_overlaid)) return revision.overlay.commit;
  if (revision.revert.empty() || !history.has(revision.revert)) return revision.commit;
  const std::vector<std::string> parents = history.parents(revision.revert);
  const auto name_at = [&](const std::string& commit) {
    return PinPlace{history, commit, pin.file}.read(pin).value_or(git::PinText{}).name;
  };
  // If the pin has moved again since, the revert conflicts, and the build fails for that reason.
  const bool is_reverted = !parents.empty() && name_at(parents[0]) != name_at(revision.revert);
  return is_reverted ? parents[0] : revision.commit;
}

// Descends into the submodules that the file's path leads through.
PinPlace place_of(const Config& config, const PinFile& pin, const Revision& revision) {
  const git::History history =
      (pin.in.empty() ? project_mirror(config) : companion_mirror(config, pin.in)).history();
  const auto holder = std::ranges::find(revision.companions, pin.in, &Pin::name);
  PinPlace place{history, "", pin.file, pin.in};
  if (holder != revision.companions.end()) {
    place.commit = holder->commit;
  } else if (pin.in.empty() && !is_published(revision)) {
    place.commit = commit_with_pin(pin, revision, history);
  }
  while (place.history.has(place.commit)) {
    const std::vector<git::Submodule> submodules = place.history.submodules(place.commit);
    const auto inner = std::ranges::find_if(submodules, [&](const git::Submodule& one) {
      return place.path.starts_with(one.path + "/");
    });
    if (inner == submodules.end()) return place;
    const std::string name = place.prefix() + inner->path;
    const auto set = std::ranges::find(revision.submodules, name, &Pin::name);
    place = {submodule_mirror(config, name, "").history(),
             set != revision.submodules.end() ? set->commit : inner->commit,
             place.path.substr(inner->path.size() + 1), name};
  }
  throw bad_input("the pin of {} cannot be read from {}, since {} was not fetched", pin.companion,
                  pin.file, place.repository.empty() ? "the project's commit" : place.repository);
}

// A branch is refused, since two builds of one commit of the project would then differ.
std::string resolve_pin(const Config& config, const PinFile& pin, const PinPlace& place,
                        const std::string& name) {
  const git::Mirror mirror = companion_mirror(config, pin.companion);
  std::vector<std::string> candidates;
  if (!git::is_full_sha(to_lower(name))) {
    candidates.push_back(name.starts_with("refs/tags/") ? name : "refs/tags/" + name);
  }
  if (is_hex(to_lower(name))) candidates.push_back(to_lower(name));
  // Every job resolves its pins again, so the server is asked only for what the mirror lacks.
  const git::History fetched = mirror.history();
  for (const std::string& candidate : candidates) {
    if (fetched.has(candidate)) return candidate;
    if (auto commit = git::rev_parse_commit(mirror.directory(), candidate)) return *commit;
  }
  for (const std::string& candidate : candidates) {
    try {
      return mirror.resolve(candidate);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
    }
  }
  throw bad_input_at({place.origin()},
                     fmt::format("{} has no commit or tag '{}'",
                                 git::public_url(mirror.remote().url), printable(name)),
                     "Pin a commit or a tag that it has, and not a branch");
}

std::string read_pinned_commit(const Config& config, const PinFile& pin, const Revision& revision) {
  const PinPlace place = place_of(config, pin, revision);
  const std::optional<git::PinText> text = place.read(pin);
  if (!text) {
    throw bad_input_at({place.origin()},
                       fmt::format("the file that pins {} is missing", pin.companion),
                       "Correct `pin.file`, or use commits that have the file");
  }
  return resolve_pin(config, pin, place, text->name);
}

}  // namespace

void add_pinned_companions(const Config& config, Build& build, SubmoduleFetcher& submodules) {
  Revision& revision = build.revision;
  for (const PinFile& pin : build.recipe.pin_files) {
    auto companion = std::ranges::find(revision.companions, pin.companion, &Pin::name);
    if (companion == revision.companions.end()) {
      const Pin pinned{pin.companion, read_pinned_commit(config, pin, revision)};
      companion = revision.companions.insert(companion, pinned);
      revision.from_pin_files.push_back(pin.companion);
    }
    companion_mirror(config, pin.companion).require(companion->commit);
    submodules.fetch_for_companion(*companion, build);
  }
}

std::vector<Pin> companions_with_pinned(const Config& config, const Revision& revision) {
  if (config.project.recipe.pin_files.empty()) return revision.companions;
  Build build{config.project.recipe, revision};
  SubmoduleFetcher submodules(config);
  if (!revision.commit.empty()) submodules.fetch_for(build);
  add_pinned_companions(config, build, submodules);
  return build.revision.companions;
}

MovedPins find_moved_pins(const Config& config, const git::History& history, const BuildPart& part,
                          const std::string& before, const std::string& after) {
  MovedPins moved;
  std::set<std::string> plain_files;
  const std::string prefix = part.name.empty() ? "" : part.name + "/";
  for (const PinFile& pin : config.project.recipe.pin_files) {
    const std::string whole = pin.in.empty() ? pin.file : pin.in + "/" + pin.file;
    if (!whole.starts_with(prefix) || (prefix.empty() && !pin.in.empty())) continue;
    const PinPlace old_place{history, before, whole.substr(prefix.size()), part.name};
    const PinPlace new_place{history, after, old_place.path, part.name};
    const std::optional<git::PinText> old_text = old_place.read(pin);
    const std::optional<git::PinText> new_text = new_place.read(pin);
    if (!old_text || !new_text || old_text->name == new_text->name) continue;
    PinChange move{{BuildPart::Kind::Companion, pin.companion},
                   resolve_pin(config, pin, old_place, old_text->name),
                   resolve_pin(config, pin, new_place, new_text->name),
                   whole};
    if (move.before == move.after) continue;
    moved.moves.push_back(std::move(move));
    if (old_text->rest == new_text->rest) plain_files.insert(whole);
  }
  moved.files_without_other_changes = plain_files.size();
  return moved;
}

}  // namespace perfsheriff::sources
