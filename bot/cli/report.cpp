// `report`: gathers the digest of a period, which bot/report/digest.h renders.

#include <algorithm>
#include <limits>
#include <memory>

#include <fmt/core.h>

#include "bot/cli/options.h"
#include "bot/cli/since.h"
#include "bot/cli/subcommands.h"
#include "bot/report/digest.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "core/base/error.h"
#include "core/base/numbers.h"

namespace perfsheriff {
namespace {

// The period that a digest covers. After a ref, changes and fixes belong to it if the ref lacks
// them. Everything else goes by the clock.
struct DigestPeriod {
  std::optional<SinceRef> ref;
  Time start;
  std::int64_t first_position = 0;  // Of the last nightly before the period, where trends start.
};

// Unset if the text is no duration. "1234567d" is taken for a commit.
std::optional<Duration> duration_in(const std::string& text) {
  if (looks_like_sha(text)) return std::nullopt;
  try {
    return parse_duration(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

DigestPeriod digest_period(Store& store, const Config& config, const std::string& since, Time now) {
  DigestPeriod period;
  if (const std::optional<Duration> length = duration_in(since)) {
    period.start = now - *length;
  } else {
    try {
      period.ref.emplace(config, since);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
      throw bad_input("--since takes a ref, or a duration such as 7d: {}", error.what());
    }
  }
  const std::int64_t end =
      period.ref ? period.ref->position() + 1 : std::numeric_limits<std::int64_t>::max();
  for (const Nightly& nightly : nightlies::between(store, -1, end)) {
    if (!period.ref && nightly.seen_at >= period.start) continue;
    period.first_position = nightly.position;
    if (period.ref) period.start = nightly.seen_at;
  }
  return period;
}

bool was_fixed_in(const DigestPeriod& period, Store& store, const Case& c) {
  const std::vector<LedgerEntry> balances = ledger::balances(store, c.id);
  const auto last = std::ranges::max_element(balances, {}, &LedgerEntry::position);
  if (!c.fix || last == balances.end() || last->kind != StepKind::Fix) {
    // The ledger has no fix, as after a stall or a force-push, so the timeline must tell.
    const std::vector<TimelineEntry> timeline = cases::get(store, c.id).timeline;
    return !timeline.empty() && timeline.back().time >= period.start;
  }
  if (!period.ref) return nightlies::get(store, last->nightly).seen_at >= period.start;
  return period.ref->precedes(c.fix->commit ? c.fix->commit->sha : c.fix->revision.commit,
                              last->position);
}

Digest gather_digest(Store& store, const Config& config, const std::string& since, Time now) {
  const DigestPeriod period = digest_period(store, config, since, now);
  Digest digest{.since = period.ref ? since : git_time(period.start).substr(0, 16) + " UTC",
                .now = now,
                .trends = suite_trends(store, config, period.first_position)};
  const std::vector states{CaseState::Bisecting, CaseState::Explaining, CaseState::Open,
                           CaseState::Fixed, CaseState::Accepted};
  std::vector<CaseSummary> summaries =
      case_summaries::latest(store, states, std::numeric_limits<int>::max());
  std::ranges::reverse(summaries);
  for (CaseSummary& summary : summaries) {
    Case& c = summary.c;
    const bool is_new =
        period.ref && !c.stall ? period.ref->precedes(c) : c.raised_at >= period.start;
    // A regression that was waived on its pull request has no issue, but is still worth knowing.
    if (c.state == CaseState::Accepted) {
      if (is_new || (c.waiver && c.waiver->time >= period.start))
        digest.waived.push_back(std::move(c));
    } else if (c.filed && c.state == CaseState::Fixed) {
      if (is_new || was_fixed_in(period, store, c)) digest.fixed.push_back(std::move(c));
    } else if (c.filed) {
      (is_new ? digest.opened : digest.still_open).push_back(std::move(c));
    }
  }
  return digest;
}

}  // namespace

Subcommand report_subcommand() {
  const auto since = std::make_shared<std::optional<std::string>>();
  return {.name = "report",
          .summary = "Print a Markdown digest of the cases and of each suite's trend",
          .example = "perfsheriff report --since v2.1.0",
          .options = {{"--since", since.get(),
                       "A tag, branch, commit or version, or a duration. The default is 7d"}},
          .run = [since](const CommonOptions& common) {
            const Config config = require_config(common);
            Store store = Store::existing(config.state_dir);
            const Digest digest =
                gather_digest(store, config, since->value_or("7d"), system_clock().now());
            fmt::print("{}",
                       common.json ? digest_json(digest, config) : digest_markdown(digest, config));
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff
