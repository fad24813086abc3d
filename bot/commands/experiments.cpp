// `/perf profile` and `/perf revert`: what people try next, once a case has named its builds.

#include <algorithm>
#include <cmath>

#include "bot/commands/comparing.h"
#include "bot/commands/planning.h"
#include "bot/config/rules.h"
#include "bot/domain/ends.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kProfileRows = 15;

// A profile has no rows to choose among afterwards, so its filter needs the benchmarks' names.
Focus focus_matching(const Case& c, const std::string& glob) {
  Focus focus = focus_on(c);
  for (const Comparison& row : c.whole_suite) focus.targets.push_back({row.series});
  std::erase_if(focus.targets,
                [&](const Target& target) { return !matches_name(glob, target.series.key); });
  if (focus.targets.empty()) throw bad_input("no benchmark of this case matches `{}`", glob);
  return focus;
}

// The project's own commit, which for a culprit in a submodule is the bump.
std::string commit_to_revert(const Case& c) {
  if (!c.culprit || c.culprit->commits.size() != 1) {
    throw bad_input("this case blames no single commit. `/perf bisect` may find one");
  }
  const Culprit& culprit = *c.culprit;
  if (culprit.repository.empty()) return culprit.commits.front().sha;
  if (culprit.before.companions != culprit.after.companions || culprit.via.empty()) {
    throw bad_input("the culprit is in `{}`, and no commit of the project brought it in",
                    culprit.repository);
  }
  return culprit.via;
}

enum class Undone { Not, InPart, Wholly, Unknown };

Undone undone_in(const Comparison& row, const Signal& signal) {
  if (signal.kind != SignalKind::Step && signal.kind != SignalKind::Creep) {
    if (row.before) return Undone::Unknown;  // It works at the tip as it is.
    return row.after ? Undone::Wholly : Undone::Not;
  }
  if (row.verdict == (signal.worse ? Verdict::Improved : Verdict::Regressed)) {
    const double caused = signal.rerun ? signal.rerun->change.value_or(0) : 0;
    const double left = (1 + caused) * (1 + row.change.value_or(0)) - 1;
    const bool remains = left * caused > 0 && std::abs(left) > signal.threshold;
    return remains && row.change ? Undone::InPart : Undone::Wholly;
  }
  const bool judged = row.verdict == Verdict::Unchanged || row.verdict == Verdict::Regressed ||
                      row.verdict == Verdict::Improved;
  return judged ? Undone::Not : Undone::Unknown;
}

// What the revert does to the case's own changes. Empty if it measured none of them.
std::string_view effect_on(const Case& c, const std::vector<Comparison>& rows) {
  std::vector<Undone> all;
  for (const Target& target : focus_on(c).targets) {
    const auto row = std::ranges::find(rows, target.series.key,
                                       [](const Comparison& one) { return one.series.key; });
    const auto signal = std::ranges::find(c.signals, target.series, &Signal::series);
    if (row != rows.end()) all.push_back(undone_in(*row, *signal));
  }
  const auto count = [&](Undone kind) { return std::ranges::count(all, kind); };
  if (all.empty()) return "";
  if (count(Undone::Wholly) == std::ssize(all)) return "undoes the change";
  if (count(Undone::Not) == std::ssize(all)) return "does not undo the change";
  return count(Undone::Wholly) + count(Undone::InPart) > 0 ? "undoes a part of the change"
                                                           : "has no clear effect";
}

}  // namespace

std::string do_profile(const Errand& errand) {
  const Case c = errand.the_case();
  Errand unfiltered = errand;
  const auto glob = std::exchange(unfiltered.instruction.narrowing.tests, std::nullopt);
  ProfileRequest request{ends_of(c).before, ends_of(c).after,
                         glob ? focus_matching(c, *glob) : focus_on(c)};
  Task task = plan_task(unfiltered, request.focus, false, c.testbed);
  task.request = request;
  const auto answer = std::get<ProfileAnswer>(errand.await(task));
  // The case may have moved on to a culprit meanwhile.
  request = std::get<ProfileRequest>(tasks::get(errand.step.store, errand.order.task).request);
  return markdown::paragraphs(
      {fmt::format("From {} to {}. {}", markdown::code(label_of(request.before)),
                   markdown::code(label_of(request.after)), profile_summary(answer.differences)),
       profile_tables(answer.differences, kProfileRows)});
}

std::string do_revert(const Errand& errand) {
  const Case c = errand.the_case();
  const ProjectConfig& project = errand.step.config.project;
  const std::string commit = commit_to_revert(c);
  const NamedRevision tip = revision_named(errand, project.branch, commit);
  if (!tip.descends) {
    throw bad_input("`{}` no longer holds {}", project.branch, short_sha(commit));
  }
  CompareRequest request{tip.revision, tip.revision, focus_on(c)};
  request.after.revert = commit;
  const CompareAnswer answer = compare(errand, request, false, c.testbed);

  const std::string what = fmt::format("Reverting {} at {}", commit_link(project.repo, commit),
                                       commit_link(project.repo, tip.revision.commit));
  const auto unbuilt = std::ranges::find_if(answer.failures, &BenchFailure::at_build);
  if (unbuilt != answer.failures.end() && std::ranges::none_of(answer.rows, &Comparison::rounds)) {
    return markdown::paragraphs(
        {fmt::format("**{} cannot be measured.**", what), markdown::fenced("", unbuilt->reason),
         "Make the revert in a pull request, and try that with `/perf verify #PR`."});
  }
  const std::string_view effect = effect_on(c, answer.rows);
  return markdown::paragraphs({effect.empty()
                                   ? what + ". Nothing was pushed."
                                   : fmt::format("**{} {}.** Nothing was pushed.", what, effect),
                               table_of(errand, request, answer)});
}

}  // namespace perfsheriff
