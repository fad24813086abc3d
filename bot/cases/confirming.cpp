// Only interleaved runs convict: the old and the new build run side by side.

#include <algorithm>

#include "bot/cases/life.h"

namespace perfsheriff {

void begin_confirming(const Step& step, Case& c) {
  const std::vector<Target> targets = pending_targets(c);
  start_task(step, c, CompareRequest{c.base.revision, c.affected.revision, {targets}}, targets);
  move_to(step, c, CaseState::Confirming, "running both builds in shuffled rounds");
}

void end_confirming(const Step& step, Case& c, const Task& task) {
  if (!task.answer) {
    dismiss(step, c, Dismissal::Inconclusive, "the builds could not be compared: " + task.failure);
    return;
  }
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  c.fingerprint = answer.fingerprint;
  for (Signal& signal : c.signals) {
    const auto row = std::ranges::find_if(
        answer.rows, [&](const Comparison& one) { return one.series.key == signal.series.key; });
    if (row != answer.rows.end()) signal.rerun = *row;
    const Verdict verdict = signal.rerun ? signal.rerun->verdict : Verdict::Inconclusive;
    if (verdict != (signal.worse ? Verdict::Regressed : Verdict::Improved)) {
      signal.cause = verdict == Verdict::Inconclusive ? Cause::Inconclusive : Cause::Noise;
    }
  }
  if (pending_targets(c).empty()) {
    dismiss(step, c, Dismissal::Noise, "the change is not there when both builds run side by side");
  } else {
    begin_bisecting(step, c);
  }
}

}  // namespace perfsheriff
