// What static/history.js and static/bisection.js draw, as JSON.
#pragma once

#include <string>

#include "bot/domain/case.h"
#include "bot/web/digests/story.h"

namespace perfsheriff::web {

std::string history_chart(const Story& story, const Config& config);

// What a search has found of one of its probes.
enum class Role { None, Culprit, Candidate, OtherCulprit };
constexpr auto names_of(Role) { return names("", "culprit", "candidate", "another_culprit"); }

// The case must have a bisection.
Role role_of(const Probe& probe, const Case& c);
std::string bisection_chart(const Case& c);
// Its commit, or that of the part in which it differs from the probe before it.
std::string probe_label(const Case& c, std::size_t index);
// The median of its runs, or why it has none.
std::string probe_result(const Probe& probe, const Series& series);

}  // namespace perfsheriff::web
