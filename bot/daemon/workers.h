// The daemon's main loop, and the workers that it is made of.
//
// The model is an event loop over durable queues. The store holds four queues, and each has its
// own kind of worker:
//
//   queue    worker                  what it does
//   inbox    event worker            makes every decision, and adds work to the other queues
//   lookups  lookup workers          query git and GitHub
//   jobs     dispatcher, by testbed  runs builds and benchmarks through an executor
//   outbox   outbox worker           posts to the tracker
//
// The event worker handles one event at a time. One transaction removes the event and stores all
// that follows from it, so each event takes effect exactly once. It never calls the outside world.
// The other workers do, at least once for each item, so their calls are idempotent. The results of
// jobs and lookups come back as new events.
//
// The reason for this design is that a bisection takes hours or days, during which the daemon may
// be killed or upgraded, and GitHub may be down. With the store as the only state, a restart after
// `kill -9` is the same as any other start (crash-only design), and a slow call delays no decision.
//
// Each worker has its own connection to the store and keeps no state in common with another. The
// daemon gives each one a thread (loop.h), and a simulation can call them in turn on one thread.
//
// This header is implemented by workers.cpp and by one source for each kind of worker.
#pragma once

#include <exception>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/executors/executor.h"
#include "bot/model/lookup.h"
#include "bot/sources/source.h"
#include "bot/store/store.h"
#include "bot/tasks/event_context.h"
#include "bot/tracker/tracker.h"

namespace perfsheriff::daemon {

// A call does one piece of work and returns zero. If there is nothing to do, it returns how long
// the worker may sleep.
using Worker = std::function<Duration()>;

// How often an idle worker polls the store. Other processes write to it too, and cannot wake us.
constexpr Duration kIdlePause = 1s;

// The workers' interfaces to the outside world. All of them must outlive the workers.
struct Services {
  Clock& clock;
  sources::Source& source;
  tracker::Tracker* tracker = nullptr;                    // Null in a subcommand's loop.
  std::map<std::string, executors::Executor*> executors;  // By testbed.
  // A monotonic clock, which is used to detect jumps of `clock`. If unset, `clock` never jumps.
  std::function<Duration()> uptime;
};

// Which parts of the loop run.
struct LoopScope {
  // If set, the loop runs only this task, for a subcommand: no polls, cases or outbox.
  std::optional<Id> task;
  bool keep_polling = false;  // Whether to poll periodically, and not only at the start.
  bool post = true;           // Whether the outbox worker runs.
  bool poll_builds = true;    // Whether polls look for new builds as well as comments.
};

// Brings the store in line with a new start or a reloaded configuration. It makes pending retries
// due, fails the tasks of removed testbeds, and starts fresh polls. No worker may be running.
void prepare_store(const tasks::EventContext& context, const LoopScope& scope);

// Returns all workers of the scope. The event worker is first, and the dispatchers follow in the
// order of their testbeds.
std::vector<Worker> make_workers(const Config& config, const Services& services,
                                 const LoopScope& scope);
constexpr std::size_t kFirstDispatcher = 1;

// Handles the events in the inbox, and starts polls when they are due.
Worker make_event_worker(const Config& config, const Services& services, const LoopScope& scope);

// Answers the lookups whose kind `accepts` selects. A lookup that has no answerer fails.
Worker make_lookup_worker(const Config& config, Clock& clock, Answerers answerers,
                          std::function<bool(const std::string& kind)> accepts,
                          const LoopScope& scope);
// Answers one owner's due lookups on the calling thread. Returns false if there are none.
bool answer_due_lookups(Owner owner, store::Store& store, Clock& clock, const Answerers& answerers);

// Submits a testbed's jobs to its executor, and collects their results.
Worker make_dispatcher(const Config& config, const Services& services, const TestbedConfig& testbed,
                       const LoopScope& scope);

// Sends the messages in the outbox to the tracker.
Worker make_outbox_worker(const Config& config, Clock& clock, tracker::Tracker& tracker);

// Removes old job directories, downloads and runs, at its start and then every six hours.
Worker make_pruner(const Config& config, const Services& services);

// When the workers try a failed event, lookup, job or message again, and when they give up.
//
// All of them use exponential backoff: 1 s, 4 s, 16 s and so on, up to an hour. A failure that is
// not transient waits the full hour at once, and a rate limit waits at least as long as the server
// asks. They differ only in their limits, which are all in the table below.

// How many attempts are made in all, by the kind of the latest failure. 1 means no retry.
struct RetryLimits {
  int transient = 1;
  int bad_input = 1;
  int permanent = 1;
  std::optional<Duration> longest_wait;  // If set, give up rather than wait longer.
};

constexpr int kUnlimitedTries = std::numeric_limits<int>::max();

// A dropped event would leave its case or command waiting for ever.
constexpr RetryLimits kEventRetries{kUnlimitedTries, kUnlimitedTries, kUnlimitedTries};

// For RetryPolicy::Short: somebody is waiting, or the lookup is soon repeated anyway.
constexpr RetryLimits kShortLookupRetries{.transient = 3, .longest_wait = 10s};
// Four days, which covers a long weekend.
constexpr RetryLimits kLongLookupRetries{.transient = 102};

// About five minutes. A nightly gets no more: the next poll measures it again, and missing
// nightlies must be noticed.
constexpr RetryLimits kJobRetries{.transient = 6};
// Five seconds, for a task that was started at a terminal.
constexpr RetryLimits kTerminalJobRetries{.transient = 3};
// Two days, for a case's job during an outage of a git remote, a scheduler or GitHub, because the
// case has hours of measurements to lose. Bad input counts as an outage too: somebody will replace
// a revoked token or restore a missing directory.
constexpr RetryLimits kOutageJobRetries{.transient = 54, .bad_input = 54};
constexpr RetryLimits kCancelRetries{.transient = 4};

// A message that GitHub rejects permanently, for example on a deleted issue, is dropped after a
// day. Others are kept, because even a revoked token is replaced some day.
constexpr RetryLimits kMessageRetries{kUnlimitedTries, kUnlimitedTries, 24};

// The retry that follows `attempts` attempts, of which the last has just ended with `failure`.
// Unset if the limits allow none.
std::optional<store::Retry> next_retry(const RetryLimits& limits, const std::exception& failure,
                                       int attempts, Time now);

}  // namespace perfsheriff::daemon
