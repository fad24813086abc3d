#include "bot/tracker/github_tracker.h"

#include "bot/report/issue.h"
#include "bot/tracker/marker.h"
#include "bot/tracker/people.h"
#include "bot/tracker/posts.h"
#include "bot/tracker/threads.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

// Tells one thing that GitHub refuses from an outage or a revoked token, which will pass.
void require_service(github::Api& api, const std::string& repo) {
  try {
    api.own_issues(repo, 1);
  } catch (const Error& error) {
    throw Error(Error::Kind::TryAgain, error.what(), error.retry_after_seconds());
  }
}

// Writes that are good to have: an assignment, a note, a reaction, a commit's mark. One that fails
// does not stop the next, and none is worth keeping later messages waiting for long, unless they
// could not go out either.
class Courtesies {
 public:
  Courtesies(github::Api& api, const Config& config) : api_(api), repo_(config.github->repo) {}

  template <class Action>
  void attempt(std::string_view what, const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      log::warning("cannot {}: {}", what, error.what());
      failed_ = true;
      if (error.kind() == Error::Kind::TryAgain) passing_ = error;
    }
  }

  // Throws if the message deserves another try.
  void settle(int earlier_tries) const {
    constexpr int kTries = 4;
    if (passing_ && earlier_tries + 1 < kTries) throw Error(*passing_);
    if (failed_) require_service(api_, repo_);
  }

 private:
  github::Api& api_;
  const std::string& repo_;
  bool failed_ = false;
  std::optional<Error> passing_;
};

github::Standing standing_of(CaseState state) {
  if (state == CaseState::Fixed) return github::Standing::Completed;
  const bool dropped =
      state == CaseState::Accepted || state == CaseState::Noise || state == CaseState::Dismissed;
  return dropped ? github::Standing::NotPlanned : github::Standing::Open;
}

class GitHubTracker final : public Tracker {
 public:
  GitHubTracker(const Config& config, Clock& clock)
      : config_(config), clock_(clock), api_(*config.github, clock), posts_(api_, config, clock) {}

  std::optional<IssueRef> send(const Message& message, const Case& about) override {
    const bool retry = message.attempts > 0;
    if (message.kind == Message::Kind::Sync) return sync(about, retry);
    const bool in_place = about.issue && posts_.find_known(about.key, *about.issue);
    IssueRef issue = in_place ? *about.issue : sync(about, retry);
    // A closed case's issue stays behind when `github.repo` changes.
    if (!in_place && about.issue && is_closed(about)) return issue;
    if (message.kind == Message::Kind::Notify) {
      notify(about, issue, message.attempts);
    } else {
      // The same words may be due twice. A new store counts its messages from 1 again.
      const std::string key = fmt::format("{}-{}", message.id, digest_of(message.text));
      try {
        posts_.put_comment({config_.github->repo, issue.number}, key, message.text, retry);
      } catch (const Error& error) {
        // A locked or full issue takes no comment, and must still be edited and closed.
        if (error.kind() != Error::Kind::GiveUp) throw;
        log::warning("cannot comment on #{}: {}", issue.number, error.what());
      }
    }
    return issue;
  }

  std::int64_t answer(const Message& message, const Order& order) override {
    const Remark& remark = order.remark;
    if (message.kind == Message::Kind::Reply) {
      return posts_.put_comment({remark.repo, remark.thread}, fmt::format("reply-{}", remark.id),
                                render_reply(order), message.attempts > 0, order.reply_id);
    }
    Courtesies courtesies(api_, config_);
    if (message.kind == Message::Kind::React) {
      courtesies.attempt("react to a command", [&] { api_.react(remark.repo, remark.id, "eyes"); });
    } else {
      courtesies.attempt("mark a commit", [&] { mark(*order.check); });
    }
    courtesies.settle(message.attempts);
    return order.reply_id;
  }

  void add_answerers(Answerers& answerers) override {
    add_thread_answerers(answerers, api_, config_);
    add_answerer<PeopleQuestion>(answerers, [this](const PeopleQuestion& question) {
      People people = people_from_github(question, api_, config_, clock_);
      if (people.author.empty() || !people.pull_request)
        require_service(api_, config_.github->repo);
      return people;
    });
  }

 private:
  IssueRef sync(const Case& c, bool retry) {
    WantedIssue wanted{.key = c.key,
                       .standing = standing_of(c.state),
                       .render = [&](std::size_t room) { return render_issue(c, config_, room); }};
    wanted.known = c.issue;
    if (c.claim && c.claim->stage == Claim::Stage::Refuted) wanted.refuted = c.claim->closed_at;
    return posts_.put_issue(wanted, retry);
  }

  void notify(const Case& c, const IssueRef& issue, int attempts) {
    if (!blames_a_commit(c)) return;
    Courtesies courtesies(api_, config_);
    courtesies.attempt("assign the author", [&] {
      const std::string& author = c.people.author;
      if (author.empty() || api_.assign({config_.github->repo, issue.number}, author.substr(1))) {
        return;
      }
      log::info("{} cannot be assigned in {}", author, config_.github->repo);
    });
    courtesies.attempt("leave a note on the pull request", [&] {
      if (!config_.pull_requests.notes) return;
      // A submodule's or a companion's pull requests are not ours to write on.
      if (!c.people.pull_request || !c.culprit->repository.empty()) return;
      const std::string& source = config_.github->source_repo;
      // Nor are those of an upstream that we only watch, though a classic token could.
      if (source != config_.github->repo && !api_.is_member_of(source)) return;
      posts_.put_comment({source, *c.people.pull_request}, c.key,
                         render_pull_request_note(c, issue, config_), attempts > 0);
    });
    courtesies.settle(attempts);
  }

  void mark(const CommitCheck& check) {
    api_.add_status(config_.github->source_repo,
                    {.sha = check.sha,
                     .context = fmt::format("perfsheriff/{}{}", config_.project.name,
                                            check.partial ? " (in part)" : ""),
                     .state = std::string(name_of(check.state)),
                     .description = check.description});
  }

  const Config& config_;
  Clock& clock_;
  github::Api api_;
  Posts posts_;
};

}  // namespace

std::unique_ptr<Tracker> make_github_tracker(const Config& config, Clock& clock) {
  return std::make_unique<GitHubTracker>(config, clock);
}

}  // namespace perfsheriff
