// What `status` tells the operator first, since it may call for their hand.
#pragma once

#include <string>
#include <vector>

#include "bot/domain/series.h"
#include "bot/store/store.h"

namespace perfsheriff {

struct Trouble {
  enum class Kind { Configuration, Daemon, Disk, GitHub, Issue, Clock, Repair };

  Kind kind = Kind::Daemon;
  Time time;         // When it was met.
  std::string text;  // Plain text.

  bool operator==(const Trouble&) const = default;
};

constexpr auto names_of(Trouble::Kind) {
  return names("configuration", "daemon", "disk", "github", "issue", "clock", "repair");
}

// Those that happen once and leave no other trace.
namespace troubles {

// Logs it too. It replaces the last one of its kind and subject.
void record(Store& store, const Trouble& trouble, Id subject = 0);
// Newest first.
std::vector<Trouble> since(Store& store, Time time);

}  // namespace troubles
}  // namespace perfsheriff
