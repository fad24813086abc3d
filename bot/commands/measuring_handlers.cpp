// The commands that measure: rerun, compare, bisect, verify, profile and revert. Their results go
// into the reply, and never into a series' history.

#include <algorithm>
#include <cmath>

#include "bot/analysis/case_report.h"
#include "bot/cases/bisect.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/commands/context.h"
#include "bot/commands/pull_handlers.h"
#include "bot/config/rules.h"
#include "bot/model/case.h"
#include "bot/model/series.h"
#include "bot/report/bisection.h"
#include "bot/report/comparison.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

// Starts a comparison with the command's options. Throws Waiting until it has finished.
CompareAnswer run_comparison(const CommandContext& command, CompareRequest request, bool foreign,
                             const std::string& preferred_testbed = {}) {
  Task task = plan_task(command, request.filter, foreign, preferred_testbed);
  task.request = request;
  auto answer = std::get<CompareAnswer>(command.await(task));
  if (answer.rows.empty() && answer.failures.empty()) {
    throw bad_input("no benchmark matches `{}`", request.filter.tests);
  }
  return answer;
}

std::string comparison_table(const CommandContext& command, const CompareRequest& request,
                             const CompareAnswer& answer) {
  return report::comparison_comment(
      report::make_comparison_report(request, answer, command.context.config));
}

std::string describe_culprits(const Bisection& bisection, const Config& config) {
  std::vector<std::string> lines;
  for (const Culprit& culprit : bisection.culprits) {
    if (culprit.commits.size() != 1 || culprit.effects.empty()) continue;
    const Commit& commit = culprit.commits.front();
    lines.push_back(fmt::format(
        "**{}** since {}, {}, by {}.", report::change_headline(culprit.effects.front()),
        report::commit_link(report::culprit_remote(culprit, config), commit.sha),
        report::markdown::code(commit.subject), report::markdown::text(commit.author_name)));
  }
  constexpr std::size_t kMaxBytes = report::markdown::kBodyLimit / 2;
  const std::string all = report::markdown::fenced(
      "", report::markdown::shorten(report::bisection_text(bisection), kMaxBytes));
  if (lines.empty()) return report::markdown::paragraphs({"No single commit is to blame.", all});
  return report::markdown::paragraphs(
      {join(lines, "\n"), report::markdown::details("The bisection", all)});
}

// If the case is open and has no measured culprit, it takes the bisection's result as if it were
// its own.
void adopt_culprits(const CommandContext& command, const Bisection& bisection) {
  Case c = command.thread_case();
  cases::forget_named_culprit(c);
  if (c.state != CaseState::Open || c.culprit || bisection.culprits.empty()) return;
  cases::stop_work_on(command.context, c);
  store::ledger::remove_case(command.context.store, c.id);
  c.booked = false;
  for (Signal& signal : c.signals) {
    if (signal.cause == SignalCause::Unexplained) signal.cause = SignalCause::Pending;
  }
  c.state = CaseState::Bisecting;
  cases::end_bisecting(command.context, c,
                       store::tasks::get(command.context.store, command.request.task));
}

// The default build to verify: the branch's tip, or the newest nightly if the regression is known
// only in published builds.
std::string newest_build_for(const CommandContext& command, const Case& c) {
  if (!is_published(bracketing_revisions(c).after)) return command.context.config.project.branch;
  const std::vector<Nightly> newest = store::nightlies::latest(command.context.store, 1);
  return to_string(build_id(newest.empty() ? c.affected.revision : newest.front().revision));
}

// A duplicate is verified against its own last unaffected build, so it needs its own command.
void refuse_if_only_a_duplicate_stands(const Case& c) {
  const std::optional<RelatedCase> duplicate = cases::standing_duplicate(c);
  if (c.state != CaseState::Open || !duplicate || cases::has_standing_regression(c)) return;
  throw bad_input("of this issue, only its duplicate `{}` still stands. Give the command there",
                  cases::name_for_people(*duplicate));
}

// The verdict of `/perf verify` once its fix is booked. `commit` is Markdown.
std::string describe_verified_fix(const Case& c, const std::string& commit,
                                  const std::string& testbed) {
  if (cases::has_standing_regression(c) && (c.duplicate_of || !is_closed(c))) {
    return fmt::format("**{} fixes it on {}.** The issue stays open until it is fixed on {} too.",
                       commit, report::markdown::code(testbed),
                       report::markdown::code(cases::testbed_to_verify(c)));
  }
  if (const auto duplicate = cases::standing_duplicate(c); duplicate && !is_closed(c)) {
    return fmt::format("**{} fixes it.** The issue stays open for its duplicate {}.", commit,
                       cases::name_for_people(*duplicate));
  }
  return fmt::format("**{} fixes it**, so the case is closed.", commit);
}

std::string case_testbed(const CommandContext& command) {
  return command.request.case_id == 0 ? "" : command.thread_case().testbed;
}

constexpr std::size_t kProfileRows = 15;

// A profile cannot be filtered afterwards, so expand the glob to the names of the case's
// benchmarks.
SeriesFilter filter_matching(const Case& c, const std::string& glob) {
  SeriesFilter filter = case_filter(c);
  for (const Comparison& row : c.whole_suite) filter.targets.push_back({row.series});
  std::erase_if(filter.targets, [&](const SeriesThreshold& target) {
    return !matches_name(glob, target.series.key);
  });
  if (filter.targets.empty()) throw bad_input("no benchmark of this case matches `{}`", glob);
  return filter;
}

// Returns the commit to revert in the project. For a culprit in a submodule or behind a pin file,
// this is the commit that updated it.
std::string commit_to_revert(const Case& c) {
  if (!c.culprit || c.culprit->commits.size() != 1) {
    throw bad_input("this case blames no single commit. `/perf bisect` may find one");
  }
  const Culprit& culprit = *c.culprit;
  if (culprit.repository.empty()) return culprit.commits.front().sha;
  if (culprit.pin_update) return culprit.pin_update->sha;
  if (culprit.before.companions != culprit.after.companions || culprit.via.empty()) {
    throw bad_input("the culprit is in `{}`, and no commit of the project brought it in",
                    culprit.repository);
  }
  return culprit.via;
}

enum class RevertEffect { None, Partial, Full, Unknown };

RevertEffect revert_effect(const Comparison& row, const Signal& signal) {
  if (signal.kind != SignalKind::Step && signal.kind != SignalKind::Creep) {
    // The benchmark already works without the revert.
    if (row.before) return RevertEffect::Unknown;
    return row.after ? RevertEffect::Full : RevertEffect::None;
  }
  if (row.verdict == (signal.worse ? Verdict::Improved : Verdict::Regressed)) {
    const double caused = signal.rerun ? signal.rerun->change.value_or(0) : 0;
    const double left = (1 + caused) * (1 + row.change.value_or(0)) - 1;
    const bool remains = left * caused > 0 && std::abs(left) > signal.threshold;
    return remains && row.change ? RevertEffect::Partial : RevertEffect::Full;
  }
  const bool judged = row.verdict == Verdict::Unchanged || row.verdict == Verdict::Regressed ||
                      row.verdict == Verdict::Improved;
  return judged ? RevertEffect::None : RevertEffect::Unknown;
}

// Says whether the revert undoes the case's changes. Empty if it measured none of those series.
std::string_view describe_revert_effect(const Case& c, const std::vector<Comparison>& rows) {
  std::vector<RevertEffect> all;
  for (const SeriesThreshold& target : case_filter(c).targets) {
    const auto row = std::ranges::find(rows, target.series.key,
                                       [](const Comparison& one) { return one.series.key; });
    const auto signal = std::ranges::find(c.signals, target.series, &Signal::series);
    if (row != rows.end()) all.push_back(revert_effect(*row, *signal));
  }
  const auto count = [&](RevertEffect kind) { return std::ranges::count(all, kind); };
  if (all.empty()) return "";
  if (count(RevertEffect::Full) == std::ssize(all)) return "undoes the change";
  if (count(RevertEffect::None) == std::ssize(all)) return "does not undo the change";
  return count(RevertEffect::Full) + count(RevertEffect::Partial) > 0
             ? "undoes a part of the change"
             : "has no clear effect";
}

}  // namespace

std::string handle_rerun(const CommandContext& command) {
  const Case c = command.thread_case();
  CompareRequest request{bracketing_revisions(c).before, bracketing_revisions(c).after,
                         case_filter(c)};
  const CompareAnswer answer = run_comparison(command, request, false, c.testbed);
  // Report the builds that were measured. The case's builds may have changed since the task began.
  request = std::get<CompareRequest>(
      store::tasks::get(command.context.store, command.request.task).request);
  return comparison_table(command, request, answer);
}

std::string handle_compare(const CommandContext& command) {
  const std::vector<std::string>& range = command.parsed.arguments;
  if (range.empty() && command.request.on_pull_request) return compare_pull_request(command);
  if (range.empty()) throw bad_input("outside a pull request, write it as `/perf compare A..B`");
  const NamedRevision before = resolve_revision(command, range[0]);
  const NamedRevision after = resolve_revision(command, range[1]);
  const CompareRequest request{before.revision, after.revision};
  return comparison_table(
      command, request,
      run_comparison(command, request, before.foreign || after.foreign, case_testbed(command)));
}

std::string handle_bisect(const CommandContext& command) {
  const std::vector<std::string>& range = command.parsed.arguments;
  BisectRequest request{.confidence = command.context.config.bisect.confidence};
  if (command.request.case_id != 0) {
    const Case c = command.thread_case();
    const VersionStep* versions = narrowed_version_step(c);
    request.good = versions != nullptr ? versions->before : c.base.revision;
    request.bad = versions != nullptr ? versions->after : c.affected.revision;
    request.filter = case_filter(c);
    request.history = cases::build_history(command.context, c, request.filter.targets);
  } else if (range.empty()) {
    throw bad_input("this thread has no range of its own, so write it as `/perf bisect GOOD..BAD`");
  }
  bool foreign = false;
  if (!range.empty()) {
    const NamedRevision good = resolve_revision(command, range[0]);
    const NamedRevision bad = resolve_revision(command, range[1]);
    request.good = good.revision;
    request.bad = bad.revision;
    foreign = good.foreign || bad.foreign;
  }
  Task task = plan_task(command, request.filter, foreign, case_testbed(command));
  task.request = request;
  const auto bisection = std::get<Bisection>(command.await(task));
  if (range.empty() && !command.parsed.options.any()) adopt_culprits(command, bisection);
  return describe_culprits(bisection, command.context.config);
}

std::string handle_verify(const CommandContext& command) {
  Case c = command.thread_case();
  const Config& config = command.context.config;
  const std::vector<std::string>& arguments = command.parsed.arguments;
  if (command.request.task == 0) refuse_if_only_a_duplicate_stands(c);
  const std::string cause = to_string(build_id(bracketing_revisions(c).after));
  const std::string name = arguments.empty() ? newest_build_for(command, c) : arguments.front();
  const NamedRevision fix = name.starts_with('#')
                                ? pull_request_head(command, std::stoll(name.substr(1)), cause)
                                : resolve_revision(command, name, cause);
  // Once the task exists, keep its testbed, since the case may change while it is measured.
  const std::string testbed =
      command.request.task != 0
          ? store::tasks::get(command.context.store, command.request.task).testbed
          : cases::testbed_to_verify(c);
  const bool narrowed = command.parsed.options.any();
  const CompareRequest request =
      cases::verify_request(c, fix.revision, narrowed ? cases::testbed_to_verify(c) : testbed);
  if (!fix.descends) {
    const bool published = is_published(fix.revision);
    throw bad_input("{} {} before {}, so it never had the regression. {}", label_of(fix.revision),
                    published ? "comes" : "branched off", label_of(bracketing_revisions(c).after),
                    published ? "Name a later version" : "Rebase it first");
  }
  const CompareAnswer answer = run_comparison(command, request, fix.foreign, testbed);
  const auto fix_contains = [&](const Nightly& nightly) {
    return resolve_revision(command, to_string(build_id(fix.revision)),
                            to_string(build_id(nightly.revision)))
        .descends;
  };
  const std::string commit = report::revision_link(config.project.repo, fix.revision);
  std::string verdict;
  if (narrowed || request.filter.targets.empty()) {
    verdict = "These are not the case's own conditions, so it stays as it is.";
  } else if (!cases::shows_fix(command.context, c, answer.rows, fix_contains)) {
    verdict = fmt::format("**{} does not fix it.**", commit);
  } else if (!fix.on_branch) {
    verdict = fmt::format("**{} fixes it.** The issue stays open until that is on {}.", commit,
                          report::markdown::code(config.project.branch));
  } else {
    if (c.state != CaseState::Fixed)
      cases::book_verified_fix(command.context, c, fix.revision, answer.rows);
    verdict = describe_verified_fix(c, commit, testbed);
  }
  return report::markdown::paragraphs({verdict, comparison_table(command, request, answer)});
}

std::string handle_profile(const CommandContext& command) {
  const Case c = command.thread_case();
  CommandContext unfiltered = command;
  const auto glob = std::exchange(unfiltered.parsed.options.tests, std::nullopt);
  ProfileRequest request{bracketing_revisions(c).before, bracketing_revisions(c).after,
                         glob ? filter_matching(c, *glob) : case_filter(c)};
  Task task = plan_task(unfiltered, request.filter, false, c.testbed);
  task.request = request;
  const auto answer = std::get<ProfileAnswer>(command.await(task));
  // Report the builds that were measured. The case's builds may have changed since the task began.
  request = std::get<ProfileRequest>(
      store::tasks::get(command.context.store, command.request.task).request);
  return report::markdown::paragraphs(
      {fmt::format("From {} to {}. {}", report::markdown::code(label_of(request.before)),
                   report::markdown::code(label_of(request.after)),
                   report::profile_summary(answer.differences)),
       report::profile_tables(answer.differences, kProfileRows)});
}

std::string handle_revert(const CommandContext& command) {
  const Case c = command.thread_case();
  const ProjectConfig& project = command.context.config.project;
  const std::string commit = commit_to_revert(c);
  const NamedRevision tip = resolve_revision(command, project.branch, commit);
  if (!tip.descends) {
    throw bad_input("`{}` no longer holds {}", project.branch, short_sha(commit));
  }
  CompareRequest request{tip.revision, tip.revision, case_filter(c)};
  request.after.revert = commit;
  const CompareAnswer answer = run_comparison(command, request, false, c.testbed);

  const std::string what =
      fmt::format("Reverting {} at {}", report::commit_link(project.repo, commit),
                  report::commit_link(project.repo, tip.revision.commit));
  const auto unbuilt = std::ranges::find_if(answer.failures, &CellFailure::at_build);
  if (unbuilt != answer.failures.end() && std::ranges::none_of(answer.rows, &Comparison::rounds)) {
    return report::markdown::paragraphs(
        {fmt::format("**{} cannot be measured.**", what),
         report::markdown::fenced("", unbuilt->reason),
         "Make the revert in a pull request, and try that with `/perf verify #PR`."});
  }
  const std::string_view effect = describe_revert_effect(c, answer.rows);
  return report::markdown::paragraphs(
      {effect.empty() ? what + ". Nothing was pushed."
                      : fmt::format("**{} {}.** Nothing was pushed.", what, effect),
       comparison_table(command, request, answer)});
}

}  // namespace perfsheriff::commands
