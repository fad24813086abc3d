// The four queues, seen together: inbox, lookups, jobs and outbox.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "bot/store/store.h"

namespace perfsheriff::backlog {

// Something that has failed, and waits for its next try.
struct Setback {
  std::string queue;
  std::string what;
  int attempts = 0;
  Time not_before;
  std::string failure;
};

// Whether anything is running, or due by then. Work passes from queue to queue inside a
// transaction, and this reads them all at one instant, so it misses nothing.
bool any_due_by(Store& store, Time time, bool with_outbox);
std::vector<Setback> setbacks(Store& store);
std::size_t unsent_messages(Store& store);
// Makes every retry due that nobody asked us to wait for. A restart often follows a repair.
void hasten(Store& store);
// The same, and moves all other times along with a clock that has jumped.
void shift(Store& store, Duration jump);
// Why the job's last try failed, if it did.
std::string failure_of_job(Store& store, std::string_view name);

}  // namespace perfsheriff::backlog
