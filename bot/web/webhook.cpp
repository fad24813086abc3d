// POST /webhook. GitHub waits only ten seconds for a response, and never retries by itself. So this
// route only verifies the signature and spools the work for the main loop.

#include <algorithm>

#include "bot/commands/requests.h"
#include "bot/config/secrets.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "bot/store/queues.h"
#include "bot/web/routes.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

// The actions that can change whether a pull request needs a check. "edited" covers a new base.
constexpr auto kPullActions =
    names("opened", "reopened", "synchronize", "closed", "edited", "labeled", "unlabeled",
          "ready_for_review", "converted_to_draft");

// Whether the event is from the configured repository. An App's or an organisation's webhook also
// delivers events from others.
bool is_from(const github::WebhookPayload& payload, const Config& config,
             std::string GitHubConfig::* repo) {
  return !config.github || payload.repo.empty() ||
         to_lower(payload.repo) == to_lower(*config.github.*repo);
}

// Every workflow in a repository reports its runs, but only the configured one produces builds.
bool made_a_build(const github::WebhookPayload& payload, const Config& config) {
  const std::optional<github::WorkflowRunEvent>& run = payload.workflow_run;
  const std::string& watched = config.nightly.workflow;
  return config.nightly.source == SourceKind::Workflow && run && run->succeeded &&
         (run->file == watched || std::to_string(run->workflow_id) == watched) &&
         run->branch == config.project.branch && to_lower(run->head_repo) == to_lower(payload.repo);
}

bool announces_a_build(const std::string& event, const github::WebhookPayload& payload,
                       const Config& config) {
  if (!is_from(payload, config, &GitHubConfig::source_repo)) return false;
  if (event == "workflow_run") return made_a_build(payload, config);
  if (event == "release") return payload.action == "published";
  // A push matters only for git and for a script, which may list anything. A published build
  // appears long after its push.
  const SourceKind source = config.nightly.source;
  return event == "push" && payload.ref == "refs/heads/" + config.project.branch &&
         (source == SourceKind::Git || source == SourceKind::Command);
}

// Returns an event that tells the loop what to check on GitHub. It carries no facts, so a late or
// repeated delivery is harmless.
std::optional<spool::Hint> hint_event(const std::string& event,
                                      const github::WebhookPayload& payload, const Config& config) {
  if (event == "issues" && payload.issue && is_from(payload, config, &GitHubConfig::repo) &&
      (payload.action == "closed" || payload.action == "reopened")) {
    return event::IssueMoved{payload.issue->number};
  }
  if (event == "pull_request" && payload.pull_request && config.github &&
      is_from(payload, config, &GitHubConfig::source_repo) &&
      std::ranges::count(kPullActions, payload.action) > 0) {
    return event::PullMoved{payload.pull_request->number};
  }
  const bool new_build = announces_a_build(event, payload, config);
  // With `nightly.at`, the tip is measured once a day, and earlier only on an explicit request.
  if (event == "repository_dispatch" || (new_build && !config.nightly.at)) {
    return event::PollWanted{};
  }
  return std::nullopt;
}

class WebhookReceiver {
 public:
  WebhookReceiver(const Config& config, std::function<void()> wake)
      : config_(config),
        wake_(std::move(wake)),
        secret_(read_secret("PERFSHERIFF_WEBHOOK_SECRET").value_or("")) {}

  ServerResponse receive(const ServerRequest& request) const {
    if (secret_.empty()) return {403, "no PERFSHERIFF_WEBHOOK_SECRET is set here\n"};
    if (!verify_signature(secret_, request.body, request.header("x-hub-signature-256"))) {
      return {401, "X-Hub-Signature-256 is missing or wrong\n"};
    }
    github::WebhookPayload payload;
    try {
      payload = github::parse_webhook(request.body);
    } catch (const Error& error) {
      return {400, fmt::format("{}\n", error.what())};
    }
    const std::string event = request.header("x-github-event");
    const std::optional<CommandRequest> order = parse_command_request(event, payload, config_);
    const std::optional<spool::Hint> hint = hint_event(event, payload, config_);
    const bool queued = event == "merge_group" && payload.merge_group && config_.github &&
                        is_from(payload, config_, &GitHubConfig::source_repo);
    if (!order && !hint && !queued) return {200, "nothing to do\n"};
    if (queued) spool::add(config_.state_dir, *payload.merge_group);
    if (order) spool::add(config_.state_dir, *order);
    if (hint) spool::add(config_.state_dir, *hint);
    wake_();
    return {202, "stored\n"};
  }

 private:
  const Config& config_;
  std::function<void()> wake_;
  std::string secret_;
};

}  // namespace

Route webhook_route(const Config& config, std::function<void()> wake) {
  return {HttpMethod::Post, "/webhook",
          [receiver = std::make_shared<WebhookReceiver>(config, std::move(wake))](
              const ServerRequest& request) { return receiver->receive(request); }};
}

}  // namespace perfsheriff::web
