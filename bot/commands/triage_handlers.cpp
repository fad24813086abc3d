// The commands that measure nothing: accept, noise, blame, duplicate, cc, status and cancel.

#include <algorithm>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/commands/context.h"
#include "bot/commands/pull_handlers.h"
#include "bot/commands/requests.h"
#include "bot/config/rules.h"
#include "bot/model/command.h"
#include "bot/report/comparison.h"
#include "bot/report/markdown.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

// Together with the issue's other mentions, this stays under GitHub's limit on notifications.
constexpr std::size_t kMaxAddedCc = 25;
constexpr std::size_t kTasksShown = 20;

// After a backup is restored, old comments are read again. Refuse to repeat an old decision if
// somebody has reopened the issue since.
void refuse_if_superseded(const CommandContext& command) {
  const Comment& comment = command.request.comment;
  const std::optional<store::StatusEntry> restored =
      store::status_entries::find(command.context.store, store::StatusEntry::Name::Restored);
  if (command.request.from_terminal() || !restored || comment.written_at > restored->time ||
      command.parsed.options.any() || !command.look_up(ReopenedQuestion{comment.thread})) {
    return;
  }
  throw bad_input(
      "it is from before a backup was restored, and the issue has been reopened. Give it again if "
      "it still holds");
}

Case case_to_decide(const CommandContext& command) {
  Case c = command.thread_case();
  refuse_if_superseded(command);
  // With GitHub's "Close with comment", the closing may arrive before the command in the comment.
  if (c.state == CaseState::Accepted && c.waiver && c.waiver->by_closing) {
    cases::reopen_case(command.context, c, "a command says why it was closed");
  }
  if (c.duplicate_of) {
    throw bad_input("this is a duplicate of `{}`. Give the command there, or reopen this issue",
                    cases::name_for_people(*c.duplicate_of));
  }
  if (is_closed(c)) {
    throw bad_input("the case is already {}. Reopen its issue to decide anew", name_of(c.state));
  }
  return c;
}

bool is_selected(const CommandOptions& options, const SeriesKey& key) {
  return matches_name(options.tests.value_or("*"), key) &&
         options.suite.value_or(key.suite) == key.suite &&
         options.testbed.value_or(key.testbed) == key.testbed;
}

// `/perf accept` with options, which waives only the selected regressions.
std::string accept_selected(const CommandContext& command, Case& c) {
  std::vector<Signal> selected = cases::own_regressions(c);
  std::ranges::copy(cases::duplicate_regressions(c), std::back_inserter(selected));
  std::erase_if(selected, [&](const Signal& signal) {
    return !is_selected(command.parsed.options, signal.series.key);
  });
  if (selected.empty()) throw bad_input("that selects none of this case's regressions");
  const std::string& reason = command.parsed.arguments.front();
  cases::accept_in_part(command.context, c, command.request.comment.author, reason, selected);
  return fmt::format("Accepted {} at the measured size: {}\n\n{}",
                     pluralize(selected.size(), "regression"), report::markdown::text(reason),
                     is_closed(c) ? "Nothing else stands, so the case is closed."
                                  : "The issue stays open until the rest is fixed or accepted.");
}

// Throws unless a person's word can add to what the bot has measured.
void require_nameable(const Case& c) {
  if (is_closed(c)) {
    throw bad_input("the case is already {}. Reopen its issue to decide anew", name_of(c.state));
  }
  if (c.state != CaseState::Open) {
    throw bad_input("the case is still {}. Wait for that, or stop it with `/perf cancel`",
                    name_of(c.state));
  }
  if (has_single_culprit(c) && c.culprit->named_by.empty() && !is_layout_undecided(c)) {
    throw bad_input(
        "interleaved runs have already traced this to `{}`, and a name cannot overrule them. "
        "`/perf bisect` searches again, and `/perf noise` closes the case",
        short_sha(c.culprit->commits.front().sha));
  }
  if (has_verdict(c, BisectVerdict::Dependency)) {
    throw bad_input(
        "the old commit shows the change too when it is built again, so the cause is a dependency "
        "and no commit");
  }
}

// The commit that a build was made from.
std::string commit_of_build(const CommandContext& command, const Revision& revision) {
  std::string commit = revision.commit;
  if (is_published(revision)) commit = command.look_up(OriginQuestion{revision}).commit;
  if (commit.empty()) {
    throw bad_input("the commit of `{}` is not known, so the case has no range of commits",
                    label_of(revision));
  }
  return commit;
}

// The project's commit of that name, which must lie between the case's closest builds.
Culprit culprit_in_range(const CommandContext& command, const Case& c, const std::string& name) {
  const auto [before, after] = bracketing_revisions(c);
  const std::string good = commit_of_build(command, before);
  const std::string bad = commit_of_build(command, after);
  const std::string sha = resolve_revision(command, name).revision.commit;
  // A branch or a tag may have a name of hexadecimal digits too.
  if (!sha.starts_with(name)) throw bad_input("`{}` is no commit's SHA", name);
  // `bad` must contain the commit, and `good` must not.
  const std::vector<Commit> path = command.look_up(MergeBaseQuestion{{}, good, sha}).to_bad;
  if (path.size() < 2 || command.look_up(MergeBaseQuestion{{}, sha, bad}).to_good.size() != 1) {
    throw bad_input("`{}` is not in this case's range, `{}..{}`", short_sha(sha), short_sha(good),
                    short_sha(bad));
  }
  return {
      .commits = {path.back()}, .parent = path[path.size() - 2], .before = before, .after = after};
}

// If the bisection has narrowed the change to a few commits, it must be one of those, or the merge
// or update that brought them in.
Culprit named_culprit(const CommandContext& command, const Case& c, const std::string& name) {
  const Culprit* candidates = cases::candidates_of(c);
  if (candidates == nullptr || candidates->via.starts_with(name)) {
    return culprit_in_range(command, c, name);
  }
  const std::vector<Commit>& commits = candidates->commits;
  const auto has_name = [&](const Commit& commit) { return commit.sha.starts_with(name); };
  const auto found = std::ranges::find_if(commits, has_name);
  if (found == commits.end()) {
    throw bad_input("`{}` is not in the range that interleaved runs have left, `{}..{}`", name,
                    short_sha(candidates->parent.sha), short_sha(commits.back().sha));
  }
  if (std::ranges::count_if(commits, has_name) > 1) {
    throw bad_input("several commits start with `{}`. Give more digits", name);
  }
  Culprit culprit = *candidates;
  culprit.commits = {*found};
  if (found != commits.begin()) culprit.parent = *std::prev(found);
  culprit.confidence = 0;
  culprit.benchmark_files.clear();
  return culprit;
}

// The case that `/perf duplicate #N` names. Without GitHub, N is the number of a case.
Case case_to_join(const CommandContext& command, const Case& own) {
  const std::string& name = command.parsed.arguments.front();
  const std::int64_t number = std::stoll(name.substr(1));
  const Config& config = command.context.config;
  std::optional<Case> other =
      config.github
          ? store::cases::find_by_issue(command.context.store, config.github->repo, number)
          : store::cases::find(command.context.store, number);
  if (!other || !other->filed) {
    throw bad_input("`{}` is no issue that perfsheriff has filed for {}", name,
                    config.project.name);
  }
  if (other->id == own.id) throw bad_input("an issue cannot be a duplicate of itself");
  if (other->duplicate_of && other->duplicate_of->id == own.id) {
    throw bad_input("`{}` is already a duplicate of this issue. Reopen it to undo that", name);
  }
  if (other->duplicate_of) {
    throw bad_input("`{}` is itself a duplicate of `{}`. Name that one", name,
                    cases::name_for_people(*other->duplicate_of));
  }
  if (is_closed(*other)) {
    throw bad_input("`{}` is closed ({}), so it would not track this one. Reopen it first", name,
                    name_of(other->state));
  }
  if (other->state != CaseState::Open || own.state < CaseState::Open) {
    throw bad_input("{} is still being investigated. Wait for that, or give `/perf cancel` there",
                    own.state < CaseState::Open ? "this case" : report::markdown::code(name));
  }
  if (other->stall) throw bad_input("`{}` is about a stalled pipeline", name);
  const bool can_be_fixed =
      !cases::own_regressions(*other).empty() && !has_verdict(*other, BisectVerdict::UnstableBuild);
  if (!can_be_fixed && !cases::own_regressions(own).empty() &&
      !has_verdict(own, BisectVerdict::UnstableBuild)) {
    throw bad_input("`{}` waits for no fix, so it would not track this one", name);
  }
  return *std::move(other);
}

// The active tasks of this thread's case and of the other commands on this thread.
std::vector<Task> thread_tasks(const CommandContext& command) {
  store::Store& store = command.context.store;
  std::vector<Task> found =
      store::tasks::active_of(store, {Owner::Kind::Case, command.request.case_id});
  std::ranges::move(tasks_of_checks(command), std::back_inserter(found));
  for (const CommandRequest& other :
       store::command_requests::related(store, command.request, CommandRequest::State::Working)) {
    for (Task& task : store::tasks::active_of(store, {Owner::Kind::CommandRequest, other.id})) {
      found.push_back(std::move(task));
    }
  }
  return found;
}

}  // namespace

std::string handle_accept(const CommandContext& command) {
  if (command.request.on_pull_request) return accept_on_pull_request(command);
  Case c = case_to_decide(command);
  if (command.parsed.options.any()) return accept_selected(command, c);
  const std::string& reason = command.parsed.arguments.front();
  cases::accept_case(command.context, c, command.request.comment.author, reason);
  return fmt::format(
      "Accepted at its measured size: {}\n\nIf it grows past that, a new case is raised.",
      report::markdown::text(reason));
}

std::string handle_noise(const CommandContext& command) {
  Case c = case_to_decide(command);
  cases::mark_as_noise(command.context, c, command.request.comment.author);
  return "Closed as noise.";
}

std::string handle_blame(const CommandContext& command) {
  const tasks::EventContext& context = command.context;
  Case c = command.thread_case();
  require_nameable(c);
  Culprit culprit = named_culprit(command, c, command.parsed.arguments.front());
  culprit.named_by = command.request.comment.author;
  const std::string sha = culprit.commits.front().sha;
  const std::string link =
      report::commit_link(report::culprit_remote(culprit, context.config), sha);
  if (blames_a_commit(c) && c.culprit->commits.front().sha == sha) {
    return fmt::format("{} is the culprit already.", link);
  }
  const ChangeFacts change = command.look_up(ChangeQuestion{
      sha, culprit.repository, culprit.repository_url, culprit.via.empty() ? sha : culprit.via});
  cases::name_culprit(context, c, culprit, change);
  if (c.duplicate_of) {
    return fmt::format("{} is the culprit of {} too, so that issue now tracks both.", link,
                       cases::name_for_people(*c.duplicate_of));
  }
  return fmt::format(
      "The issue now names {} as the culprit, on your word. It closes when a fix is measured.",
      link);
}

std::string handle_duplicate(const CommandContext& command) {
  // The other case is checked first, since case_to_decide() may reopen this one.
  Case kept = case_to_join(command, command.thread_case());
  Case c = case_to_decide(command);
  cases::join_cases(command.context, c, kept, command.request.comment.author + " said so");
  return fmt::format(
      "Duplicate of {}\n\nThat issue stays open until this regression is fixed or accepted too. "
      "Reopen this one to undo that.",
      cases::name_for_people({kept.id, kept.issue}));
}

std::string handle_cc(const CommandContext& command) {
  Case c = command.thread_case();
  const std::vector<std::string>& people = command.parsed.arguments;
  for (const std::string& person : people) {
    if (std::ranges::count(c.cc, to_lower(person), to_lower) == 0) c.cc.push_back(person);
  }
  if (c.cc.size() > kMaxAddedCc) {
    throw bad_input("at most {} can be added to an issue. Name a team instead", kMaxAddedCc);
  }
  cases::add_to_timeline(command.context, c,
                         fmt::format("{} added to the cc list", command.request.comment.author));
  return fmt::format("Added {}.", join(people, " "));
}

std::string handle_status(const CommandContext& command) {
  std::string state;
  if (command.request.case_id != 0) {
    const Case c = command.thread_case();
    state = fmt::format("Case {} is **{}**: {}", c.id, name_of(c.state),
                        report::markdown::text(c.reason));
  }
  const std::vector<Task> own = thread_tasks(command);
  std::string lines = own.empty() ? "Nothing is running or queued for this thread." : "";
  for (const Task& task : std::span(own).first(std::min(own.size(), kTasksShown))) {
    lines += fmt::format("- {}: {}\n", report::markdown::text(label_of(task.request)),
                         queue_status(command.context, task));
  }
  const std::size_t others = store::tasks::active(command.context.store).size() - own.size();
  return report::markdown::paragraphs(
      {state, lines,
       others == 0 ? "" : fmt::format("The queue holds {}.", pluralize(others, "other task"))});
}

std::string handle_cancel(const CommandContext& command) {
  const tasks::EventContext& context = command.context;
  const std::string& who = command.request.comment.author;
  std::size_t stopped = cancel_checks(command);
  for (CommandRequest& other : store::command_requests::related(context.store, command.request,
                                                                CommandRequest::State::Working)) {
    if (other.id > command.request.id) continue;
    if (other.pull_check == 0) ++stopped;  // Its check is counted already.
    cancel_command_request(context, other,
                           fmt::format("{} was cancelled by {}.",
                                       report::markdown::code(other.lines.at(other.answers.size())),
                                       report::markdown::text(who)));
  }
  for (const Task& task :
       store::tasks::active_of(context.store, {Owner::Kind::Case, command.request.case_id})) {
    store::tasks::cancel(context.store, task, "it was cancelled by " + who);
    ++stopped;
  }
  // An earlier command may still be waiting for its permission check. Wait, and then cancel it too.
  const std::vector<CommandRequest> unchecked = store::command_requests::related(
      context.store, command.request, CommandRequest::State::Received);
  if (!unchecked.empty() && unchecked.front().id < command.request.id) {
    if (stopped > 0) command.request.progress = "Cancelled.";
    throw tasks::Waiting{};
  }
  if (!command.request.progress.empty()) return command.request.progress;
  if (stopped == 0) return "Nothing is running or queued for this thread.";
  return fmt::format("Cancelled {}.", pluralize(stopped, "task"));
}

}  // namespace perfsheriff::commands
