#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/daemon/workers.h"
#include "bot/domain/lookup.h"
#include "bot/executors/executor.h"
#include "bot/sources/source.h"
#include "bot/store/store.h"
#include "bot/tasks/step.h"
#include "bot/tracker/tracker.h"

namespace perfsheriff {

// Does one piece of work and returns zero; or, with none to do, how long it may sleep.
using Worker = std::function<Duration()>;

// Other processes write to the store too, and cannot wake us.
constexpr Duration kIdlePause = 1s;

// The outside world. All of it must outlive the workers.
struct World {
  Clock& clock;
  Source& source;
  Tracker* tracker = nullptr;                  // A subcommand's loop has none.
  std::map<std::string, Executor*> executors;  // By testbed.
  // Time that setting the clock does not move. Unset: the clock never jumps.
  std::function<Duration()> uptime;
};

// How much of the loop is to run.
struct Scope {
  std::optional<Id> task;  // Only this task, for a subcommand: no polls, cases or outbox.
  bool keep_polling = false;
  bool post = true;
  bool poll_builds = true;
};

// The first of them takes the steps. The dispatchers come next, in the order of their testbeds.
constexpr std::size_t kFirstDispatcher = 1;
std::vector<Worker> make_workers(const Config& config, const World& world, const Scope& scope);

// Takes events from the inbox.
Worker make_stepper(const Config& config, const World& world, const Scope& scope);
// Answers the lookups of the kinds that it takes. One that it has no answerer for fails.
Worker make_lookup_worker(const Config& config, Clock& clock, Answerers answerers,
                          std::function<bool(const std::string& kind)> takes, const Scope& scope);
// Answers those of one owner that are due, at once. False if there are none.
bool answer_lookups_of(Owner owner, Store& store, Clock& clock, const Answerers& answerers);
// Hands a testbed's jobs to its executor, and takes their results.
Worker make_dispatcher(const Config& config, const World& world, const TestbedConfig& testbed,
                       const Scope& scope);
// Sends what is in the outbox.
Worker make_postman(const Config& config, Clock& clock, Tracker& tracker);

// Removes old job folders, downloads and runs, at its start and then every few hours. Each turn
// removes one thing, so that it delays neither a stop nor another writer.
Worker make_pruner(const Config& config, const World& world);

// Brings the store in line with a new start, or a new configuration. No worker may be running.
void take_over(const Step& step, const Scope& scope);

// When to try again after `attempts` tries: 1 s, 4 s, 16 s and so on, up to an hour. A failure
// that will not pass by itself waits the hour at once, and a rate limit as long as it asks.
Retry retry_after(const std::exception& failure, int attempts, Time now);

}  // namespace perfsheriff
