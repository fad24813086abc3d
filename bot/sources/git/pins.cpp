#include "bot/sources/git/pins.h"

#include <algorithm>
#include <optional>
#include <set>

#include "bot/sources/git/mirrors.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/pin_file.h"

namespace perfsheriff {
namespace {

// A pin file in one commit of the repository that holds it.
struct PinPlace {
  History history;
  std::string commit;
  std::string path;
  std::string repository;  // As BuildPart::name.

  std::string prefix() const { return repository.empty() ? "" : repository + "/"; }
  std::string origin() const {
    return fmt::format("{}{} at {}", prefix(), path, short_sha(commit));
  }

  std::optional<PinText> read(const PinFile& pin) const {
    std::optional<std::string> bytes = history.file(commit, path, kLargestPinFile + 1);
    if (!bytes) return std::nullopt;
    return parse_pin_file(std::move(*bytes), pin.pattern, origin());
  }
};

// The project's commit from which the build's checkout has the pin.
std::string commit_with_pin(const PinFile& pin, const Revision& revision, const History& history) {
  const auto is_overlaid = [&](const std::string& glob) { return glob_match(glob, pin.file); };
  if (std::ranges::any_of(revision.overlay.globs, is_overlaid)) return revision.overlay.commit;
  if (revision.revert.empty() || !history.has(revision.revert)) return revision.commit;
  const std::vector<std::string> parents = history.parents(revision.revert);
  const auto name_at = [&](const std::string& commit) {
    return PinPlace{history, commit, pin.file}.read(pin).value_or(PinText{}).name;
  };
  // If the pin has moved again since, the revert conflicts, and the build fails for that reason.
  const bool is_reverted = !parents.empty() && name_at(parents[0]) != name_at(revision.revert);
  return is_reverted ? parents[0] : revision.commit;
}

// Descends into the submodules that the file's path leads through.
PinPlace place_of(const Config& config, const PinFile& pin, const Revision& revision) {
  const History history =
      (pin.in.empty() ? project_mirror(config) : companion_mirror(config, pin.in)).history();
  const auto holder = std::ranges::find(revision.companions, pin.in, &Pin::name);
  PinPlace place{history, "", pin.file, pin.in};
  if (holder != revision.companions.end()) {
    place.commit = holder->commit;
  } else if (pin.in.empty() && !is_published(revision)) {
    place.commit = commit_with_pin(pin, revision, history);
  }
  while (place.history.has(place.commit)) {
    const std::vector<Submodule> submodules = place.history.submodules(place.commit);
    const auto inner = std::ranges::find_if(
        submodules, [&](const Submodule& one) { return place.path.starts_with(one.path + "/"); });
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
  const Mirror mirror = companion_mirror(config, pin.companion);
  std::vector<std::string> candidates;
  if (!is_full_sha(to_lower(name))) {
    candidates.push_back(name.starts_with("refs/tags/") ? name : "refs/tags/" + name);
  }
  if (is_hex(to_lower(name))) candidates.push_back(to_lower(name));
  // Every job resolves its pins again, so the server is asked only for what the mirror lacks.
  const History fetched = mirror.history();
  for (const std::string& candidate : candidates) {
    if (fetched.has(candidate)) return candidate;
    if (auto commit = rev_parse_commit(mirror.directory(), candidate)) return *commit;
  }
  for (const std::string& candidate : candidates) {
    try {
      return mirror.resolve(candidate);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
    }
  }
  throw bad_input_at(
      {place.origin()},
      fmt::format("{} has no commit or tag '{}'", public_url(mirror.remote().url), printable(name)),
      "Pin a commit or a tag that it has, and not a branch");
}

std::string read_pinned_commit(const Config& config, const PinFile& pin, const Revision& revision) {
  const PinPlace place = place_of(config, pin, revision);
  const std::optional<PinText> text = place.read(pin);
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

MovedPins find_moved_pins(const Config& config, const History& history, const BuildPart& part,
                          const std::string& before, const std::string& after) {
  MovedPins moved;
  std::set<std::string> plain_files;
  const std::string prefix = part.name.empty() ? "" : part.name + "/";
  for (const PinFile& pin : config.project.recipe.pin_files) {
    const std::string whole = pin.in.empty() ? pin.file : pin.in + "/" + pin.file;
    if (!whole.starts_with(prefix) || (prefix.empty() && !pin.in.empty())) continue;
    const PinPlace old_place{history, before, whole.substr(prefix.size()), part.name};
    const PinPlace new_place{history, after, old_place.path, part.name};
    const std::optional<PinText> old_text = old_place.read(pin);
    const std::optional<PinText> new_text = new_place.read(pin);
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

}  // namespace perfsheriff
