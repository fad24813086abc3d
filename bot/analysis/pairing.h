// Which benchmark of one set of results is which of another. A name cannot say, since it depends on
// what else was reported beside it, and since people rename benchmarks.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bot/domain/comparison.h"
#include "core/model/measurement.h"

namespace perfsheriff {

// Remembers benchmarks, so that each keeps its first name whatever joins or leaves it later.
class KnownNames {
 public:
  // Does nothing for a name that is known already.
  void add(const std::string& name, const std::string& identity, const std::string& selector);

  // Gives each measurement the name of the known benchmark that has its identity. One that matches
  // none takes the place of an absent benchmark of its name, whose settings or file must have
  // changed. Any other becomes known, under a name that is free.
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
// would blame a commit for a change that is none, so names with different numbers are never
// similar, nor are those whose values are far apart, and a benchmark with two equally good partners
// gets none. Nothing is paired where over a thousand vanish or appear at once.
std::vector<Rename> likely_renames(std::span<const Measurement> before,
                                   std::span<const Measurement> after);

// The devices and settings that both environments name, and on which they disagree.
std::vector<FactChange> differing_settings(const Facts& before, const Facts& after);

}  // namespace perfsheriff
