// The job of a `pull_request` or `merge_group` event (see event_handlers.h). It runs the same check
// as the daemon, and publishes it as far as its token allows.

#include "bot/actions/event_handlers.h"
#include "bot/config/secrets.h"
#include "bot/daemon/foreground.h"
#include "bot/github/client.h"
#include "bot/pulls/check.h"
#include "bot/pulls/objections.h"
#include "bot/pulls/watch.h"
#include "bot/tracker/pull_checks.h"
#include "bot/tracker/tracker.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::actions {
namespace {

// Returns why the job must be assumed to have write access, or nothing if it has none.
//
// GitHub does not report what a job's own token may do. It guarantees a read-only token and no
// secrets only for a fork's `pull_request` event in a public repository. Any other job is assumed
// to be able to write.
std::optional<std::string> why_it_may_write(const Config& config, const WorkflowJob& job) {
  if (config.github && config.github->app && fs::exists(config.github->app->private_key_file)) {
    return "the job has the App's key";
  }
  // This holds even if perfsheriff was not given the token: the Actions runner has it, and a
  // checkout may have left it on disk.
  if (job.event != "pull_request") return fmt::format("the token of a {} job can write", job.event);
  if (!read_secret("GITHUB_TOKEN")) return std::nullopt;
  if (job.payload.is_private) return "a private repository may hand write tokens to forks";
  try {
    github::Client client({.repo = job.repository, .api_url = job.api_url}, system_clock());
    const Json repository =
        github::parse_response(client.request("GET", "/repos/" + job.repository));
    if (github::at(repository, "/permissions/push") == true) return "the token has push access";
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("the token cannot be checked ({})", error.what());
  }
}

bool is_from_fork(const github::PullRequest& pull, const WorkflowJob& job) {
  const std::string head = to_lower(pull.head_repo);
  return head.empty() || (head != to_lower(pull.base_repo) && head != to_lower(job.repository));
}

void refuse_unless_safe(const Config& config, const WorkflowJob& job) {
  const std::optional<std::string> reason = why_it_may_write(config, job);
  if (!reason) return;
  throw bad_input(
      "refusing to run a fork's code beside a write token: {}. Compare it in a `pull_request` job "
      "with no GITHUB_TOKEN (`token: \"\"`), after a checkout with `fetch-depth: 0`",
      *reason);
}

// Why the event needs no check. Empty if it needs one.
std::string why_skipped(const Config& config, const github::WebhookPayload& payload) {
  if (!payload.pull_request) return "";
  if (payload.action == "closed") return "The pull request is closed.";
  // The workflow itself asks for the check, and its `branches` select the bases.
  if (config.pull_requests.check == CheckMode::Command) return "";
  PullState pull = tracker::state_of(*payload.pull_request);
  pull.base_branch = config.project.branch;
  const std::string_view reason = pulls::why_not_checked(pull, config);
  return reason.empty() ? "" : fmt::format("Nothing is measured, since {}.", reason);
}

PullCheck check_for(const WorkflowJob& job) {
  const github::WebhookPayload& payload = job.payload.delivery;
  if (const auto& group = payload.merge_group; group && job.event == "merge_group") {
    return {.pull_request = group->pull_request,
            .scope = PullCheck::Scope::MergeGroup,
            .head = group->head,
            .base_branch = group->base_branch,
            .base = group->base};
  }
  const std::optional<github::PullRequest>& pull = payload.pull_request;
  if (!pull || !git::is_full_sha(pull->head) || pull->base_branch.empty()) {
    throw bad_input("the payload of this {} event names no head and base. Check GITHUB_EVENT_PATH",
                    job.event);
  }
  return {.pull_request = pull->number,
          .head = pull->head,
          .base_branch = pull->base_branch,
          .foreign = is_from_fork(*pull, job)};
}

// Publishes the check of one job. No later job would retry a write, so this one does, briefly.
class CheckPublisher {
 public:
  explicit CheckPublisher(const Config& config)
      : tracker_(tracker::make_tracker(config, system_clock())) {
    tracker_->add_answerers(answerers_);
  }

  // The check first gains any waiver that another job has recorded since this one began.
  void publish(PullCheck& check, JobOutcome& outcome) {
    constexpr int kTries = 3;
    if (check.foreign) return;  // A fork's code runs only where no token can write.
    if (check.scope == PullCheck::Scope::Whole) adopt_later_waiver(check);
    for (int attempts = 0;; ++attempts) {
      try {
        check.comment_id = comment_;
        comment_ =
            tracker_->publish({.kind = store::Message::Kind::Check, .attempts = attempts}, check);
        return;
      } catch (const Error& error) {
        if (attempts + 1 == kTries || error.kind() != Error::Kind::TryAgain) {
          outcome.problems.push_back({Severity::Warning, "Nothing was posted", error.what()});
          return;
        }
        system_clock().sleep((attempts + 1) * 1s);
      }
    }
  }

 private:
  // A later waiver includes the earlier ones.
  void adopt_later_waiver(PullCheck& check) const {
    const auto answerer = answerers_.find(RecordedChecksQuestion::kKind);
    if (answerer == answerers_.end()) return;
    try {
      const std::string answer =
          answerer->second(encode(RecordedChecksQuestion{check.pull_request}));
      for (const PullCheck& recorded : decode<RecordedChecksQuestion::Answer>(answer)) {
        if (recorded.waiver && (!check.waiver || recorded.waiver->time > check.waiver->time)) {
          check.waiver = recorded.waiver;
        }
      }
    } catch (const Error& error) {
      log::warning("the waivers of #{} cannot be read: {}", check.pull_request, error.what());
    }
    pulls::apply_waiver(check);
  }

  std::unique_ptr<tracker::Tracker> tracker_;
  Answerers answerers_;
  std::int64_t comment_ = 0;
};

}  // namespace

JobOutcome compare_pull_request(const Config& config, const WorkflowJob& job, Time deadline) {
  PullCheck check = check_for(job);
  JobOutcome outcome{.note = why_skipped(config, job.payload.delivery)};
  if (!outcome.note.empty()) return outcome;
  if (check.foreign) refuse_unless_safe(config, job);
  require_full_history(config);

  check.job_budget = deadline - system_clock().now();
  CheckPublisher publisher(config);
  daemon::run_and_wait(config, check, [&](const PullCheck& now) {
    outcome.problems.clear();  // Only a failure to publish the final state matters.
    check = now;
    publisher.publish(check, outcome);
  });
  if (check.state == PullCheck::State::Failed) throw bad_input("{}", check.reason);
  if (check.state != PullCheck::State::Done) throw give_up("{}", check.reason);

  outcome.check = check;
  if (check.comparisons.empty()) return outcome;
  store::Store store(config.state_dir);
  outcome.comparison = pulls::report_of(store, config, check);
  for (const std::string& warning : outcome.comparison->warnings) {
    outcome.problems.push_back({Severity::Warning, "The comparison", warning});
  }
  return outcome;
}

}  // namespace perfsheriff::actions
