// Renders the digest that a sheriff sends each week (`perfsheriff report`): the cases that are new,
// fixed, waived and still open, and each suite's trend. It mentions nobody, so it is safe to post.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/store/history.h"

namespace perfsheriff::report {

// A case stands in only one list, so one that came and went within the period counts as fixed. The
// cases may be in summary form.
struct Digest {
  std::string since;  // A ref or a date, in plain text.
  Time now;
  std::vector<Case> opened;
  std::vector<Case> fixed;
  std::vector<Case> waived;
  std::vector<Case> still_open;  // From before the period.
  std::vector<store::SuiteTrend> trends;
};

// Each ends with a newline.
std::string digest_markdown(const Digest& digest, const Config& config);
std::string digest_json(const Digest& digest, const Config& config);

}  // namespace perfsheriff::report
