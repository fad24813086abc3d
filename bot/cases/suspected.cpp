// History raises a suspicion: a series has moved past its threshold since its last point.

#include <cmath>
#include <map>

#include "bot/cases/life.h"
#include "bot/config/rules.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {

void raise_suspicions(const Step& step, const Nightly& nightly, const std::string& testbed) {
  std::map<Id, std::vector<Signal>> by_base;
  for (const StoredSeries& stored : series::on_testbed(step.store, testbed)) {
    const Policy policy = policy_for(step.config, stored.series.key);
    const auto points =
        series::points(step.store, stored.id, {stored.baseline, nightly.position, 2});
    if (policy.ignore || points.size() < 2 || points[1].nightly != nightly.id) continue;
    const auto before = points[0].value;
    const auto after = points[1].value;
    if (!before || !after || std::abs(*after - *before) <= policy.threshold * std::abs(*before)) {
      continue;
    }
    by_base[points[0].nightly].push_back(
        {.series = stored.series,
         .threshold = policy.threshold,
         .worse = (*after > *before) == (stored.series.better == Better::Lower),
         .before = before,
         .after = after});
  }
  if (by_base.empty()) log::info("nightly {}: nothing has moved", label_of(nightly.revision));
  for (auto& [base, signals] : by_base) {
    Case c{.testbed = testbed,
           .base = nightlies::get(step.store, base),
           .affected = nightly,
           .signals = std::move(signals)};
    add_case(step, c);
    move_to(step, c, CaseState::Suspected,
            fmt::format("{} moved past the threshold between {} and {}",
                        count_of(c.signals.size(), "benchmark"), label_of(c.base.revision),
                        label_of(nightly.revision)));
    begin_confirming(step, c);
  }
}

}  // namespace perfsheriff
