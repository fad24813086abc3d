#include "bot/cases/silence.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/life.h"
#include "bot/store/case_search.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/tasks.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

constexpr Duration kStaleAfter = 72h;

bool may_stay_quiet(const Config& config) {
  return config.nightly.source == SourceKind::Git && !config.nightly.stale_after;
}

// What has never happened counts from the first time that it was looked for.
Time last_time_of(const Step& step, Mark::Name name) {
  if (const std::optional<Mark> mark = marks::find(step.store, name)) return mark->time;
  marks::set(step.store, name, {step.now});
  return step.now;
}

std::string latest_problem(Store& store) {
  const std::optional<Mark> poll = marks::find(store, Mark::Name::Poll);
  if (poll && !poll->text.empty()) return poll->text;
  for (const Nightly& nightly : nightlies::latest(store, 1)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      if (!night.problem.empty()) return night.problem;
    }
  }
  return {};
}

std::optional<Stall> stall_of(const Step& step) {
  const Time seen = last_time_of(step, Mark::Name::NewBuild);
  const Time measured = last_time_of(step, Mark::Name::GoodNight);
  const Duration limit = step.config.nightly.stale_after.value_or(kStaleAfter);
  const Time quiet = marks::find(step.store, Mark::Name::Quiet).value_or(Mark()).time;
  const Time healthy = may_stay_quiet(step.config) ? std::max(measured, quiet) : measured;
  if (step.now - healthy <= limit) return std::nullopt;
  const bool no_builds = step.now - seen > limit && measured >= seen;
  return Stall{no_builds, no_builds ? seen : measured, latest_problem(step.store)};
}

}  // namespace

void note_quiet_branch(const Step& step) {
  if (!may_stay_quiet(step.config)) return;
  for (const Nightly& tip : nightlies::latest(step.store, 1)) {
    const std::vector<Night> nights = nightlies::nights_of(step.store, tip.id);
    if (std::ranges::count(nights, Night::State::Measured, &Night::state) > 0) {
      marks::set(step.store, Mark::Name::Quiet, {step.now});
    }
  }
}

void watch_for_silence(const Step& step) {
  const auto is_nightly = [](const Task& task) { return task.owner.kind == Owner::Kind::Nightly; };
  if (std::ranges::any_of(tasks::active(step.store), is_nightly)) return;

  const std::optional<Stall> stall = stall_of(step);
  std::vector<Case> known = cases::lasting_stalls(step.store);
  if (!stall) {
    for (Case& c : known) move_to(step, c, CaseState::Fixed, "a new nightly has been measured");
  } else if (known.empty()) {
    Case c{.stall = stall, .filed = true};
    add_case(step, c, "stalled since " + iso_time(stall->since));
    move_to(step, c, CaseState::Open,
            fmt::format("no nightly has been {} for {}", stall->no_builds ? "seen" : "measured",
                        format_duration(step.now - stall->since)));
  }
}

}  // namespace perfsheriff
