#include "bot/cli/status.h"

#include <fmt/core.h>

#include "bot/cli/context.h"
#include "bot/daemon/serve.h"
#include "bot/store/backlog.h"
#include "bot/store/cases.h"
#include "bot/store/jobs.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/tasks.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kNightliesShown = 7;

struct Overview {
  bool daemon_runs = false;
  std::optional<Mark> poll;
  std::optional<Mark> good_poll;
  std::vector<std::pair<Revision, Night>> nights;  // Newest first.
  std::vector<std::pair<Task, bool>> tasks;        // With whether a job of its is running.
  std::vector<backlog::Setback> setbacks;
  std::size_t unsent = 0;
  std::vector<std::pair<std::string_view, std::size_t>> cases;  // By state.
};

Overview overview_of(const Config& config) {
  Store store(config.state_dir);
  Overview overview{.daemon_runs = daemon_is_running(config),
                    .poll = marks::find(store, Mark::Name::Poll),
                    .good_poll = marks::find(store, Mark::Name::GoodPoll),
                    .setbacks = backlog::setbacks(store),
                    .unsent = backlog::unsent_messages(store)};
  for (const Nightly& nightly : nightlies::latest(store, kNightliesShown)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      overview.nights.emplace_back(nightly.revision, night);
    }
  }
  const std::vector<jobs::Ticket> tickets = jobs::unfinished(store);
  for (const Task& task : tasks::active(store)) {
    const auto ticket = std::ranges::find(tickets, task.id, &jobs::Ticket::task);
    overview.tasks.emplace_back(task,
                                ticket != tickets.end() && ticket->state == jobs::State::Running);
  }
  for (const std::string_view state : names_of(CaseState{})) {
    const std::size_t count = cases::count_in(store, parse_name<CaseState>(state));
    if (count > 0) overview.cases.emplace_back(state, count);
  }
  return overview;
}

void print_indented(std::string_view text) {
  if (text.empty()) return;
  for (const std::string_view line : split(trim(text), '\n'))
    fmt::print("      {}\n", printable(line));
}

void print_poll(const Overview& overview, Time now) {
  if (!overview.poll) {
    fmt::print("Last poll: never. `perfsheriff serve` starts watching.\n");
    return;
  }
  const std::string ago = format_duration(now - overview.poll->time);
  if (overview.poll->text.empty()) {
    fmt::print("Last poll: {} ago; the tip is {}\n", ago, short_sha(overview.good_poll->text));
  } else {
    fmt::print("Last poll: {} ago; it failed\n", ago);
    print_indented(overview.poll->text);
  }
}

void print(const Config& config, const Overview& overview) {
  const Time now = system_clock().now();
  fmt::print("{}: the daemon is {}\n", config.project.name,
             overview.daemon_runs ? "running" : "not running");
  print_poll(overview, now);

  std::vector<std::string> counts;
  counts.reserve(overview.cases.size());
  for (const auto& [state, count] : overview.cases)
    counts.push_back(fmt::format("{} {}", count, state));
  fmt::print("Cases: {}\n", counts.empty() ? "none" : join(counts, ", "));
  if (overview.unsent > 0) fmt::print("Outbox: {} to post\n", count_of(overview.unsent, "message"));

  fmt::print("Queue:{}\n", overview.tasks.empty() ? " empty" : "");
  for (const auto& [task, running] : overview.tasks) {
    fmt::print("  {}  {} on {}, for {} {}\n", running ? "running" : "waiting",
               label_of(task.request), task.testbed, name_of(task.owner.kind), task.owner.id);
    print_indented(task.progress);
  }
  if (!overview.setbacks.empty()) fmt::print("Retries:\n");
  for (const backlog::Setback& setback : overview.setbacks) {
    fmt::print("  {}: {}, again in {}\n", setback.queue, setback.what,
               format_duration(std::max(setback.not_before - now, Duration(0))));
    print_indented(setback.failure);
  }
  if (!overview.nights.empty()) fmt::print("Nightlies:\n");
  for (const auto& [revision, night] : overview.nights) {
    fmt::print("  {} on {}: {}, {} ago\n", label_of(revision), night.testbed,
               replace_all(name_of(night.state), "_", " "),
               format_duration(now - night.updated_at));
    print_indented(night.problem);
  }
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

Json status_json(const Config& config) {
  const Overview overview = overview_of(config);
  Json json{{"project", config.project.name}, {"daemon_running", overview.daemon_runs},
            {"last_poll", nullptr},           {"cases", Json::object()},
            {"queue", Json::array()},         {"unsent_messages", overview.unsent},
            {"retries", Json::array()},       {"nightlies", Json::array()}};
  if (overview.poll) {
    json["last_poll"] = {{"time", iso_time(overview.poll->time)},
                         {"tip", text_or_null(overview.good_poll.value_or(Mark()).text)},
                         {"problem", text_or_null(overview.poll->text)}};
  }
  for (const auto& [state, count] : overview.cases) json["cases"][std::string(state)] = count;
  for (const auto& [task, running] : overview.tasks) {
    json["queue"].push_back({{"task", task.id},
                             {"what", label_of(task.request)},
                             {"testbed", task.testbed},
                             {"running", running},
                             {"progress", task.progress}});
  }
  for (const backlog::Setback& setback : overview.setbacks) {
    json["retries"].push_back({{"queue", setback.queue},
                               {"what", setback.what},
                               {"attempts", setback.attempts},
                               {"next_try", iso_time(setback.not_before)},
                               {"problem", setback.failure}});
  }
  for (const auto& [revision, night] : overview.nights) {
    json["nightlies"].push_back({{"commit", revision.commit},
                                 {"testbed", night.testbed},
                                 {"state", name_of(night.state)},
                                 {"time", iso_time(night.updated_at)},
                                 {"problem", text_or_null(night.problem)}});
  }
  return json;
}

Subcommand status_subcommand() {
  return {
      .name = "status",
      .summary = "Show the last poll, the queue, what is being retried and the latest nightlies",
      .example = "perfsheriff status --json",
      .run = [](const CommonOptions& common) {
        const Config config = require_config(common);
        if (common.json) {
          fmt::print("{}\n", dump_json(status_json(config), 2));
        } else {
          print(config, overview_of(config));
        }
        return ExitStatus::Done;
      }};
}

}  // namespace perfsheriff
