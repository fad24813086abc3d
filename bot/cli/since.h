// The `--since REF` of `cases` and `report`: tells which changes came after a tag, a branch, a
// commit or a published version.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "core/git/history.h"

namespace perfsheriff {

class SinceRef {
 public:
  // Throws bad input if there is no such ref.
  SinceRef(const Config& config, const std::string& ref);

  // As Nightly::position.
  std::int64_t position() const { return ref_.position; }

  // Whether the ref lacks the commit. A published version goes by `position` instead.
  bool precedes(const std::string& commit, std::int64_t position) const;
  // Whether the ref lacks the case's change. A case about a stall has none.
  bool precedes(const Case& c) const;

 private:
  PlacedRevision ref_;
  std::optional<History> history_;  // Unset for a published version.
};

}  // namespace perfsheriff
