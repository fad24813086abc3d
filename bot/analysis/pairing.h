// Matches the benchmarks of one set of results with those of another. Names are not enough, because
// a benchmark's name depends on what else was reported with it, and because people rename
// benchmarks.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bot/model/comparison.h"
#include "core/model/measurement.h"

namespace perfsheriff::analysis {

// Remembers benchmarks, so that each keeps its first name when others are added or removed.
class KnownNames {
 public:
  // Does nothing for a name that is known already.
  void add(const std::string& name, const std::string& identity, const std::string& selector);

  // Gives each measurement the name of the known benchmark that has its identity. A measurement
  // without such a match replaces an absent benchmark of the same name, whose settings or file must
  // have changed. Any other is added under an unused name.
  void apply(std::vector<Measurement>& reported);

 private:
  struct Matching;

  void match_by_name(Matching& matching) const;
  std::string free_name_for(const Measurement& one) const;

  std::map<std::string, std::string, std::less<>> identities_;  // By name.
  std::map<std::string, std::string, std::less<>> by_identity_;
  // A pytest series that was stored without an identity has it as its selector.
  std::map<std::string, std::string, std::less<>> by_selector_;
};

struct Rename {
  std::string from;
  std::string to;
};

// Pairs benchmarks that only `before` has with similar ones that only `after` has. A wrong pair
// would blame a commit for a change that does not exist. So names with different numbers are never
// paired, nor are merely similar names whose values are far apart, nor a benchmark with two equally
// good partners. Nothing is paired if over a thousand benchmarks vanish or appear at once.
std::vector<Rename> likely_renames(std::span<const Measurement> before,
                                   std::span<const Measurement> after);

// The devices and settings that both environments name, and on which they disagree.
std::vector<FactChange> differing_settings(const Facts& before, const Facts& after);

}  // namespace perfsheriff::analysis
