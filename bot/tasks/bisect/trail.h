// The builds that a bisection has tried, over all its searches, in the order of their history.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/tasks/desk.h"

namespace perfsheriff::bisection {

class Trail {
 public:
  // Takes the builds of one line, oldest first. Each new one goes before the next of them that is
  // known already, else before `leads_to`, else to the end.
  void add(std::span<const Probe> line, const std::optional<Revision>& leads_to);

  // Those that the jobs tried for this series, with its value in each run after the warm-up.
  std::vector<Probe> probes_of(const Series& series, std::span<const FinishedJob> jobs,
                               int warm_up) const;

 private:
  struct Entry {
    std::string name;
    Probe probe;
  };

  std::vector<Entry> builds_;
};

}  // namespace perfsheriff::bisection
