#include "bot/commands/requests.h"
#include "bot/config/secrets.h"
#include "bot/github/crypto.h"
#include "bot/github/objects.h"
#include "bot/store/spool.h"
#include "bot/web/routes.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

// An App or an organisation's hook also delivers the events of other repositories.
bool is_from(const github::Delivery& delivery, const Config& config,
             std::string GitHubConfig::* repo) {
  return !config.github || delivery.repo.empty() ||
         to_lower(delivery.repo) == to_lower(*config.github.*repo);
}

// Every workflow of a repository reports its runs, and only one of them makes builds.
bool made_a_build(const github::Delivery& delivery, const Config& config) {
  const std::optional<github::WorkflowEnding>& run = delivery.workflow_run;
  const std::string& watched = config.nightly.workflow;
  return config.nightly.source == SourceKind::Workflow && run && run->succeeded &&
         (run->file == watched || std::to_string(run->workflow_id) == watched) &&
         run->branch == config.project.branch &&
         to_lower(run->head_repo) == to_lower(delivery.repo);
}

bool announces_a_build(const std::string& event, const github::Delivery& delivery,
                       const Config& config) {
  if (!is_from(delivery, config, &GitHubConfig::source_repo)) return false;
  if (event == "workflow_run") return made_a_build(delivery, config);
  if (event == "release") return delivery.action == "published";
  // A published build comes long after its push, but a script may list anything.
  const SourceKind source = config.nightly.source;
  return event == "push" && delivery.ref == "refs/heads/" + config.project.branch &&
         (source == SourceKind::Git || source == SourceKind::Command);
}

// These only say where to look, so a late or a repeated one does no harm.
std::optional<Event> hint_of(const std::string& event, const github::Delivery& delivery,
                             const Config& config) {
  if (event == "issues" && delivery.issue && is_from(delivery, config, &GitHubConfig::repo) &&
      (delivery.action == "closed" || delivery.action == "reopened")) {
    return Event{.kind = Event::Kind::IssueMoved, .subject = delivery.issue->number};
  }
  const bool new_build = announces_a_build(event, delivery, config);
  // With `nightly.at` the tip is taken once a day, unless somebody asks.
  if (event == "repository_dispatch" || (new_build && !config.nightly.at)) {
    return Event{.kind = Event::Kind::PollWanted};
  }
  return std::nullopt;
}

class Receiver {
 public:
  Receiver(const Config& config, std::function<void()> wake)
      : config_(config),
        wake_(std::move(wake)),
        secret_(read_secret("PERFSHERIFF_WEBHOOK_SECRET").value_or("")) {}

  HttpResponse receive(const HttpRequest& request) const {
    if (secret_.empty()) return {403, "no PERFSHERIFF_WEBHOOK_SECRET is set here\n"};
    if (!github::is_signed(secret_, request.body, request.header("x-hub-signature-256"))) {
      return {401, "X-Hub-Signature-256 is missing or wrong\n"};
    }
    github::Delivery delivery;
    try {
      delivery = github::read_delivery(request.body);
    } catch (const Error& error) {
      return {400, fmt::format("{}\n", error.what())};
    }
    const std::string event = request.header("x-github-event");
    const std::optional<Order> order = order_in(event, delivery, config_);
    const std::optional<Event> hint = hint_of(event, delivery, config_);
    if (!order && !hint) return {200, "nothing to do\n"};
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
          [receiver = std::make_shared<Receiver>(config, std::move(wake))](
              const HttpRequest& request) { return receiver->receive(request); }};
}

}  // namespace perfsheriff::web
