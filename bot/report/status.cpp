#include "bot/report/status.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/store/cases.h"
#include "bot/store/daemon_lock.h"
#include "bot/store/jobs.h"
#include "bot/store/tasks.h"
#include "core/base/disk.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kNightliesShown = 7;
constexpr Duration kTroublesShown = 7 * 24h;

void add_troubles(Store& store, const Config& config, Overview& overview) {
  std::vector<Trouble>& found = overview.troubles;
  if (disk_is_full(config.state_dir)) {
    found.push_back({Trouble::Kind::Disk, overview.now,
                     fmt::format("the disk of {} is full. Work goes on once there is room",
                                 config.state_dir.string())});
  }
  const std::optional<Mark> comments = marks::find(store, Mark::Name::CommentPoll);
  if (config.github && comments && !comments->text.empty()) {
    found.push_back({Trouble::Kind::GitHub, comments->time, comments->text});
  }
  std::ranges::copy(troubles::since(store, overview.now - kTroublesShown),
                    std::back_inserter(found));
}

void add_backlogs(Store& store, const Config& config, Overview& overview) {
  for (const TestbedConfig& testbed : config.testbeds) {
    const auto tasks = std::ranges::count_if(overview.queue, [&](const Overview::QueuedTask& one) {
      return one.task.testbed == testbed.name;
    });
    const Overview::Backlog backlog{
        testbed.name, static_cast<std::size_t>(std::max<std::ptrdiff_t>(tasks - testbed.slots, 0)),
        nightlies::count_skipped(store, testbed.name, overview.now - 24h)};
    if (backlog.waiting > 0 || backlog.skipped > 0) overview.backlogs.push_back(backlog);
  }
}

std::string indented(std::string_view text) {
  std::string lines;
  if (text.empty()) return lines;
  for (const std::string_view line : split(trim(text), '\n')) {
    lines += fmt::format("      {}\n", printable(line));
  }
  return lines;
}

// The clock may have been put back since.
std::string span(Time from, Time to) { return format_duration(std::max(to - from, Duration(0))); }

std::string poll_text(const Overview& overview) {
  if (!overview.poll) return "Last poll: never. `perfsheriff serve` starts watching.\n";
  const std::string ago = span(overview.poll->time, overview.now);
  if (!overview.poll->text.empty()) {
    return fmt::format("Last poll: {} ago; it failed\n{}", ago, indented(overview.poll->text));
  }
  const std::string tip = overview.good_poll.value_or(Mark()).text;
  return fmt::format("Last poll: {} ago; the tip is {}\n", ago,
                     is_full_sha(tip) ? short_sha(tip) : printable(tip));
}

std::string cases_text(const Overview& overview) {
  std::vector<std::string> counts;
  counts.reserve(overview.cases.size());
  for (const auto& [state, count] : overview.cases) {
    counts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return fmt::format("Cases: {}\n", counts.empty() ? "none" : join(counts, ", "));
}

}  // namespace

Overview overview_of(Store& store, const Config& config, Time now) {
  const std::optional<Bulletin> daemon = running_daemon(config.state_dir);
  Overview overview{.project = config.project.name,
                    .now = now,
                    .daemon_runs = daemon.has_value(),
                    .daemon_pid = daemon ? daemon->pid : 0,
                    .troubles = daemon.value_or(Bulletin()).troubles,
                    .poll = marks::find(store, Mark::Name::Poll),
                    .good_poll = marks::find(store, Mark::Name::GoodPoll),
                    .unsent = backlog::unsent_messages(store),
                    .setbacks = backlog::setbacks(store)};
  add_troubles(store, config, overview);
  for (const std::string_view name : names_of(CaseState{})) {
    const auto state = parse_name<CaseState>(name);
    const std::size_t count = cases::count_in(store, state);
    if (count > 0) overview.cases.emplace_back(state, count);
  }
  const std::vector<jobs::Ticket> tickets = jobs::unfinished(store);
  for (const Task& task : tasks::active(store)) {
    const auto ticket = std::ranges::find(tickets, task.id, &jobs::Ticket::task);
    overview.queue.push_back({task, ticket != tickets.end() &&
                                        ticket->state == jobs::State::Running &&
                                        !tasks::waits_for_scheduler(task)});
  }
  add_backlogs(store, config, overview);
  for (const Nightly& nightly : nightlies::latest(store, kNightliesShown)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      overview.nights.emplace_back(nightly.revision, night);
    }
  }
  return overview;
}

std::string status_text(const Overview& overview) {
  std::string text = fmt::format(
      "{}: the daemon is {}\n", printable(overview.project),
      overview.daemon_runs ? fmt::format("running (pid {})", overview.daemon_pid) : "not running");
  if (!overview.troubles.empty()) text += "Trouble:\n";
  for (const auto& [kind, time, words] : overview.troubles) {
    text +=
        fmt::format("  {}, {} ago\n{}", name_of(kind), span(time, overview.now), indented(words));
  }
  text += poll_text(overview) + cases_text(overview);
  if (overview.unsent > 0) {
    text += fmt::format("Outbox: {} to post\n", count_of(overview.unsent, "message"));
  }
  for (const auto& [testbed, waiting, skipped] : overview.backlogs) {
    text += fmt::format("Backlog on {}: {} waiting, and {} skipped in the last day\n", testbed,
                        count_of(waiting, "task"), count_of(skipped, "build"));
  }
  text += overview.queue.empty() ? "Queue: empty\n" : "Queue:\n";
  for (const auto& [task, running] : overview.queue) {
    text += fmt::format("  {}  {} on {}, for {} {}\n{}", running ? "running" : "waiting",
                        label_of(task.request), task.testbed, name_of(task.owner.kind),
                        task.owner.id, indented(task.progress));
  }
  if (!overview.setbacks.empty()) text += "Retries:\n";
  for (const backlog::Setback& setback : overview.setbacks) {
    text += fmt::format("  {}: {}, again in {}\n{}", setback.queue, setback.what,
                        span(overview.now, setback.not_before), indented(setback.failure));
  }
  if (!overview.nights.empty()) text += "Nightlies:\n";
  for (const auto& [revision, night] : overview.nights) {
    const bool partial = night.state == Night::State::Measured && !night.problem.empty();
    text += fmt::format("  {} on {}: {}{}, {} ago\n{}", label_of(revision), night.testbed,
                        replace_all(name_of(night.state), "_", " "), partial ? " in part" : "",
                        span(night.updated_at, overview.now), indented(night.problem));
  }
  return text;
}

}  // namespace perfsheriff
