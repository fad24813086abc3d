#include "bot/report/status.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::report {
namespace {

std::string indented(std::string_view text) {
  std::string lines;
  if (text.empty()) return lines;
  for (const std::string_view line : split(trim(text), '\n')) {
    lines += fmt::format("      {}\n", printable(line));
  }
  return lines;
}

// Never negative, although the clock may have been set back.
std::string elapsed(Time from, Time to) {
  return format_duration(std::max(to - from, Duration(0)));
}

std::string poll_text(const store::StatusReport& status) {
  if (!status.poll) return "Last poll: never. `perfsheriff serve` starts watching.\n";
  const std::string ago = elapsed(status.poll->time, status.now);
  if (!status.poll->text.empty()) {
    return fmt::format("Last poll: {} ago; it failed\n{}", ago, indented(status.poll->text));
  }
  const std::string tip = status.good_poll.value_or(store::StatusEntry()).text;
  return fmt::format("Last poll: {} ago; the tip is {}\n", ago,
                     git::is_full_sha(tip) ? short_sha(tip) : printable(tip));
}

std::string cases_text(const store::StatusReport& status) {
  std::vector<std::string> counts;
  counts.reserve(status.cases.size());
  for (const auto& [state, count] : status.cases) {
    counts.push_back(fmt::format("{} {}", count, name_of(state)));
  }
  return fmt::format("Cases: {}\n", counts.empty() ? "none" : join(counts, ", "));
}

}  // namespace

std::string status_text(const store::StatusReport& status) {
  std::string text = fmt::format(
      "{}: the daemon is {}\n", printable(status.project),
      status.daemon_running ? fmt::format("running (pid {})", status.daemon_pid) : "not running");
  if (!status.alerts.empty()) text += "Trouble:\n";
  for (const auto& [kind, time, words] : status.alerts) {
    text +=
        fmt::format("  {}, {} ago\n{}", name_of(kind), elapsed(time, status.now), indented(words));
  }
  text += poll_text(status) + cases_text(status);
  if (status.unsent > 0) {
    text += fmt::format("Outbox: {} to post\n", pluralize(status.unsent, "message"));
  }
  for (const auto& [testbed, waiting, skipped] : status.backlogs) {
    text += fmt::format("Backlog on {}: {} waiting, and {} skipped in the last day\n", testbed,
                        pluralize(waiting, "task"), pluralize(skipped, "build"));
  }
  text += status.queue.empty() ? "Queue: empty\n" : "Queue:\n";
  for (const auto& [task, running] : status.queue) {
    text += fmt::format("  {}  {} on {}, for {}\n{}", running ? "running" : "waiting",
                        label_of(task.request), task.testbed, label_of(task.owner),
                        indented(task.progress));
  }
  if (!status.retries.empty()) text += "Retries:\n";
  for (const store::backlog::PendingRetry& retry : status.retries) {
    text += fmt::format("  {}: {}, again in {}\n{}", retry.queue, store::plain_kind(retry.what),
                        elapsed(status.now, retry.not_before), indented(retry.failure));
  }
  if (!status.nights.empty()) text += "Nightlies:\n";
  for (const auto& [revision, night] : status.nights) {
    const bool partial = night.state == store::Night::State::Measured && !night.problem.empty();
    text += fmt::format("  {} on {}: {}{}, {} ago\n{}", label_of(revision), night.testbed,
                        replace_all(name_of(night.state), "_", " "), partial ? " in part" : "",
                        elapsed(night.updated_at, status.now), indented(night.problem));
  }
  return text;
}

}  // namespace perfsheriff::report
