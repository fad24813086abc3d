#include "bot/tracker/tracker.h"

#include "bot/report/comments.h"
#include "bot/report/issue.h"
#include "bot/tracker/follow_up.h"
#include "bot/tracker/lookups.h"
#include "bot/tracker/marker.h"
#include "bot/tracker/poster.h"
#include "bot/tracker/pull_checks.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff::tracker {
namespace {

// Without GitHub there is nothing to send. An issue is rendered from its stored case whenever
// somebody asks for it.
class LocalTracker final : public Tracker {
 public:
  std::optional<IssueRef> send(const store::Message&, const Case&) override { return std::nullopt; }
  std::int64_t answer(const store::Message&, const CommandRequest&) override { return 0; }
  std::int64_t publish(const store::Message&, PullCheck) override { return 0; }

  void add_answerers(Answerers& answerers) override {
    add_answerer<PeopleQuestion>(
        answerers, [](const PeopleQuestion& question) { return people_from_git(question.commit); });
  }
};

// Called after a request has failed. If a basic request fails too, the cause is an outage or a
// revoked token and not that one request, so this throws an error that is retried.
void throw_if_github_is_down(github::Api& api, const std::string& repo) {
  try {
    api.own_issues(repo, 1);
  } catch (const Error& error) {
    throw Error(Error::Kind::TryAgain, error.what(), error.retry_after_seconds());
  }
}

// Writes that are useful but not essential: an assignment, a note, a reaction or a commit status.
// If one fails, the next is still attempted. They are retried only a few times, because later
// messages wait behind them. During an outage those could not be sent either, so the retries go on.
class BestEffortWrites {
 public:
  BestEffortWrites(github::Api& api, const Config& config)
      : api_(api), repo_(config.github->repo) {}

  template <class Action>
  void attempt(std::string_view what, const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      log::warning("cannot {}: {}", what, error.what());
      failed_ = true;
      if (error.kind() == Error::Kind::TryAgain) transient_error_ = error;
    }
  }

  // Throws if the message should be tried again.
  void finish(int earlier_tries) const {
    constexpr int kTries = 4;
    if (transient_error_ && earlier_tries + 1 < kTries) throw Error(*transient_error_);
    if (failed_) throw_if_github_is_down(api_, repo_);
  }

 private:
  github::Api& api_;
  const std::string& repo_;
  bool failed_ = false;
  std::optional<Error> transient_error_;
};

github::IssueState issue_state_for(CaseState state) {
  if (state == CaseState::Fixed) return github::IssueState::Completed;
  const bool dropped =
      state == CaseState::Accepted || state == CaseState::Noise || state == CaseState::Dismissed;
  return dropped ? github::IssueState::NotPlanned : github::IssueState::Open;
}

class GitHubTracker final : public Tracker {
 public:
  GitHubTracker(const Config& config, Clock& clock)
      : config_(config), clock_(clock), api_(*config.github, clock), poster_(api_, config, clock) {}

  std::optional<IssueRef> send(const store::Message& message, const Case& about) override {
    const bool retry = message.attempts > 0;
    if (message.kind == store::Message::Kind::Sync) return sync(about, retry);
    if (message.kind == store::Message::Kind::Remind) return remind(about, message.text, retry);
    const bool issue_exists = about.issue && poster_.find_known(about.key, *about.issue);
    IssueRef issue = issue_exists ? *about.issue : sync(about, retry);
    // When `github.repo` changes, a closed case's issue stays in the old repository.
    if (!issue_exists && about.issue && is_closed(about)) return issue;
    if (message.kind == store::Message::Kind::Notify) {
      notify(about, issue, message.attempts);
    } else {
      // The key needs both parts: the same text may be posted twice, and a new store numbers its
      // messages from 1 again.
      const std::string key = fmt::format("{}-{}", message.id, short_digest(message.text));
      comment_unless_refused(issue, key, message.text, retry);
    }
    return issue;
  }

  std::int64_t answer(const store::Message& message, const CommandRequest& request) override {
    const Comment& comment = request.comment;
    if (message.kind == store::Message::Kind::Reply) {
      return poster_.put_comment({comment.repo, comment.thread},
                                 fmt::format("reply-{}", comment.id), report::render_reply(request),
                                 message.attempts > 0, request.reply_id);
    }
    BestEffortWrites writes(api_, config_);
    writes.attempt("react to a command", [&] { api_.react(comment.repo, comment.id, "eyes"); });
    writes.finish(message.attempts);
    return request.reply_id;
  }

  std::int64_t publish(const store::Message& message, PullCheck check) override {
    // A locked pull request refuses comments, and must still get its status.
    BestEffortWrites writes(api_, config_);
    writes.attempt("comment on a pull request", [&] {
      check.comment_id = put_check_comment(poster_, config_, check, message.attempts > 0);
    });
    if (message.kind == store::Message::Kind::Check) {
      writes.attempt("set a commit's status", [&] { set_check_status(api_, config_, check); });
    }
    // A status may be required, so a transient failure is retried for as long as it lasts.
    writes.finish(0);
    return check.comment_id;
  }

  void add_answerers(Answerers& answerers) override {
    add_thread_answerers(answerers, api_, config_);
    add_pull_answerers(answerers, api_, config_);
    add_answerer<OriginalIssueQuestion>(answerers, [this](const OriginalIssueQuestion& question) {
      return find_original_issue(question, api_, config_);
    });
    add_answerer<PeopleQuestion>(answerers, [this](const PeopleQuestion& question) {
      People people = people_from_github(question, api_, config_, clock_);
      if (people.author.empty() || !people.pull_request)
        throw_if_github_is_down(api_, config_.github->repo);
      return people;
    });
  }

 private:
  IssueRef sync(const Case& c, bool retry) {
    DesiredIssue desired{
        .key = c.key, .state = issue_state_for(c.state), .render = [&](std::size_t room) {
          return report::render_issue(c, config_, room);
        }};
    desired.known = c.issue;
    if (c.claim && c.claim->stage == FixClaim::Stage::Refuted) desired.refuted = c.claim->closed_at;
    return poster_.put_issue(desired, retry);
  }

  // A locked or full issue refuses comments. Such a comment is dropped, so that the issue can still
  // be edited and closed.
  void comment_unless_refused(const IssueRef& issue, const std::string& key,
                              const std::string& text, bool retry) {
    try {
      poster_.put_comment({config_.github->repo, issue.number}, key, text, retry);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::GiveUp) throw;
      log::warning("cannot comment on #{}: {}", issue.number, error.what());
    }
  }

  IssueRef remind(const Case& c, const std::string& text, bool retry) {
    const IssueRef& known = c.issue.value();
    const std::optional<github::Issue> issue = poster_.find_known(c.key, known);
    const auto reminder = issue ? reminder_for(c, *issue, text, api_, config_) : std::nullopt;
    if (!reminder) return known;
    // The key is fixed, so that even a store that was lost or restored adds no second reminder.
    comment_unless_refused(known, "reminder", *reminder, retry);
    return known;
  }

  void notify(const Case& c, const IssueRef& issue, int attempts) {
    if (!blames_a_commit(c)) return;
    BestEffortWrites writes(api_, config_);
    writes.attempt("assign the author", [&] {
      const std::string& author = c.people.author;
      if (author.empty() || api_.assign({config_.github->repo, issue.number}, author.substr(1))) {
        return;
      }
      log::info("{} cannot be assigned in {}", author, config_.github->repo);
    });
    writes.attempt("leave a note on the pull request", [&] {
      if (!config_.pull_requests.notes) return;
      // We do not comment on the pull requests of a submodule or a companion.
      if (!c.people.pull_request || !has_people_of_the_project(*c.culprit)) return;
      const std::string& source = config_.github->source_repo;
      // Nor on those of an upstream project that we only watch, although a classic token could.
      if (source != config_.github->repo && !api_.is_member_of(source)) return;
      poster_.put_comment({source, *c.people.pull_request}, c.key,
                          report::render_pull_request_note(c, issue, config_), attempts > 0);
    });
    writes.finish(attempts);
  }

  const Config& config_;
  Clock& clock_;
  github::Api api_;
  Poster poster_;
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const Config& config, Clock& clock) {
  if (config.github) return std::make_unique<GitHubTracker>(config, clock);
  return std::make_unique<LocalTracker>();
}

}  // namespace perfsheriff::tracker
