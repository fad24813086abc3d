#include "bot/tracker/github_tracker.h"

#include "bot/report/issue.h"
#include "bot/tracker/marker.h"
#include "bot/tracker/people.h"
#include "bot/tracker/posts.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

// A case's later messages wait behind an assignment or a note, which are not worth more.
constexpr int kTriesToNotify = 4;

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
    const IssueRef issue = about.issue ? *about.issue : sync(about, retry);
    if (message.kind == Message::Kind::Notify) {
      notify(about, issue, message.attempts);
    } else {
      // The same words may be due twice. A new store counts its messages from 1 again.
      const std::string key = fmt::format("{}-{}", message.id, digest_of(message.text));
      posts_.put_comment({config_.github->repo, issue.number}, key, message.text, retry);
    }
    return issue;
  }

  void add_answerers(Answerers& answerers) override {
    add_answerer<PeopleQuestion>(answerers, [this](const PeopleQuestion& question) {
      return people_from_github(question, api_, config_, clock_);
    });
  }

 private:
  IssueRef sync(const Case& c, bool retry) {
    WantedIssue wanted{.key = c.key,
                       .standing = standing_of(c.state),
                       .render = [&](std::size_t room) { return render_issue(c, config_, room); }};
    if (c.issue) wanted.number = c.issue->number;
    return posts_.put_issue(wanted, retry);
  }

  void notify(const Case& c, const IssueRef& issue, int attempts) {
    if (!blames_a_commit(c)) return;
    std::optional<Error> passing;
    const auto on_its_own = [&](std::string_view what, const auto& action) {
      try {
        action();
      } catch (const Error& error) {
        log::warning("cannot {} for case {}: {}", what, c.id, error.what());
        if (error.kind() == Error::Kind::TryAgain) passing = error;
      }
    };
    on_its_own("assign the author", [&] {
      const std::string& author = c.people.author;
      if (author.empty() || api_.assign({config_.github->repo, issue.number}, author.substr(1))) {
        return;
      }
      log::info("{} cannot be assigned in {}", author, config_.github->repo);
    });
    on_its_own("leave a note on the pull request", [&] {
      // A submodule's or a companion's pull requests are not ours to write on.
      if (!c.people.pull_request || !c.culprit->repository.empty()) return;
      posts_.put_comment({config_.github->source_repo, *c.people.pull_request}, c.key,
                         render_pull_request_note(c, issue, config_), attempts > 0);
    });
    if (passing && attempts + 1 < kTriesToNotify) throw Error(*passing);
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
