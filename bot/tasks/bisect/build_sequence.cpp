#include "bot/tasks/bisect/build_sequence.h"

#include <algorithm>

namespace perfsheriff::bisection {

Revision with_commit(Revision revision, const BuildPart& part, const std::string& sha) {
  revision.version.clear();
  if (part.kind == BuildPart::Kind::Project) {
    revision.commit = sha;
    return revision;
  }
  auto& pins = part.kind == BuildPart::Kind::Companion ? revision.companions : revision.submodules;
  const auto pin = std::ranges::find(pins, part.name, &Pin::name);
  (pin == pins.end() ? pins.emplace_back() : *pin) = {part.name, sha};
  return revision;
}

std::vector<PinChange> companion_moves(const Revision& before, const Revision& after) {
  std::vector<PinChange> moves;
  for (const auto& [name, commit] : after.companions) {
    const auto old = std::ranges::find(before.companions, name, &Pin::name);
    if (old != before.companions.end() && old->commit != commit) {
      moves.push_back({{BuildPart::Kind::Companion, name}, old->commit, commit});
    }
  }
  return moves;
}

BuildSequence BuildSequence::through(const BuildPart& part, std::span<const Commit> commits,
                                     const Revision& rest) {
  BuildSequence sequence{.part = part, .commits = {commits.begin(), commits.end()}};
  for (const Commit& commit : commits) {
    sequence.revisions.push_back(with_commit(rest, part, commit.sha));
  }
  return sequence;
}

SearchSubject BuildSequence::subject(std::string purpose) const {
  return {std::move(purpose), commits, leads_to, part};
}

Suspect BuildSequence::suspect_at(const ChangePoint& step) const {
  const auto [good, bad] = step.range;
  const auto candidates = std::span(commits).subspan(good + 1, bad - good);
  Suspect suspect{{.commits = {candidates.begin(), candidates.end()},
                   .parent = commits[good],
                   .repository = part.name,
                   .repository_url = url,
                   .via = arrival.via,
                   .before = revisions[good],
                   .after = revisions[bad],
                   .effects = step.effects,
                   .confidence = step.confidence,
                   .pin_update = arrival.pin_update},
                  part,
                  arrival.update,
                  step.known_noise};
  if (!step.copy_before.empty()) suspect.before.copy = step.copy_before;
  if (!step.copy_after.empty()) suspect.after.copy = step.copy_after;
  return suspect;
}

BuildSequence project_sequence(SearchContext& context, std::span<const Commit> commits,
                               const Revision& first, const Revision& last) {
  BuildSequence sequence = BuildSequence::through({}, commits, last);
  if (commits.size() == 1) {  // Only companions differ.
    sequence.commits.push_back(commits.front());
    sequence.revisions.push_back(last);
  }
  for (const auto& [part, before, after, file] : companion_moves(first, last)) {
    MergeBasePaths fork = context.ask(MergeBaseQuestion{part, before, after});
    // A companion that moved backwards or to another branch makes its whole move at the last
    // commit.
    if (fork.to_good.size() != 1) fork.to_bad = {{.sha = before}};
    auto current = fork.to_bad.begin();
    for (std::size_t index = 0; index < commits.size(); ++index) {
      while (current + 1 != fork.to_bad.end() && current[1].time <= commits[index].time) ++current;
      sequence.revisions[index] = with_commit(sequence.revisions[index], part, current->sha);
    }
  }
  sequence.revisions.front() = first;
  sequence.revisions.back() = last;
  return sequence;
}

}  // namespace perfsheriff::bisection
