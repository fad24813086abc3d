#include "bot/daemon/workers.h"

#include "bot/daemon/pruner.h"
#include "core/base/disk.h"
#include "core/base/error.h"

namespace perfsheriff {
namespace {

// A full disk would use up every job's tries within minutes.
Worker only_with_room(const Config& config, Worker worker) {
  return [&config, worker = std::move(worker)] {
    if (disk_is_full(config.state_dir)) {
      throw try_again("jobs wait, since the disk of {} is full", config.state_dir.string());
    }
    return worker();
  };
}

}  // namespace

std::vector<Worker> make_workers(const Config& config, const World& world, const Scope& scope) {
  std::vector<Worker> workers{make_stepper(config, world, scope)};
  for (const TestbedConfig& testbed : config.testbeds) {
    workers.push_back(only_with_room(config, make_dispatcher(config, world, testbed, scope)));
  }
  if (!scope.task) workers.push_back(make_pruner(config, world));

  // Git and the tracker have a worker each, so that a slow fetch holds up no question to GitHub.
  Answerers of_source;
  Answerers of_tracker;
  world.source.add_answerers(of_source);
  if (world.tracker != nullptr) world.tracker->add_answerers(of_tracker);
  const auto for_tracker = [of_tracker](const std::string& kind) {
    return of_tracker.contains(kind);
  };
  workers.push_back(
      make_lookup_worker(config, world.clock, of_source, std::not_fn(for_tracker), scope));
  if (world.tracker == nullptr) return workers;
  workers.push_back(make_lookup_worker(config, world.clock, of_tracker, for_tracker, scope));
  if (scope.post) workers.push_back(make_postman(config, world.clock, *world.tracker));
  return workers;
}

}  // namespace perfsheriff
