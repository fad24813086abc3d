#include "bot/daemon/workers.h"

namespace perfsheriff {

std::vector<Worker> make_workers(const Config& config, const World& world, const Scope& scope) {
  std::vector<Worker> workers{make_stepper(config, world.clock, scope)};
  // Git and the tracker have a worker each, so that a slow fetch holds up no question to GitHub.
  Answerers of_source;
  world.source.add_answerers(of_source);
  workers.push_back(make_lookup_worker(config, world.clock, std::move(of_source), scope));
  for (const TestbedConfig& testbed : config.testbeds) {
    workers.push_back(make_dispatcher(config, world, testbed, scope));
  }
  if (world.tracker == nullptr) return workers;

  Answerers of_tracker;
  world.tracker->add_answerers(of_tracker);
  workers.push_back(make_lookup_worker(config, world.clock, std::move(of_tracker), scope));
  if (scope.post) workers.push_back(make_postman(config, world.clock, *world.tracker));
  return workers;
}

}  // namespace perfsheriff
