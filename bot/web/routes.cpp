#include "bot/web/routes.h"

#include <algorithm>
#include <memory>
#include <string>

#include "bot/commands/requests.h"
#include "bot/config/secrets.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "bot/net/url.h"
#include "bot/store/queues.h"
#include "bot/web/access.h"
#include "bot/web/api.h"
#include "bot/web/assets.h"
#include "bot/web/pages/pages.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::web {

// POST /webhook. GitHub waits only ten seconds for a response, and never retries by itself. So this
// route only verifies the signature and spools the work for the main loop.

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
std::optional<store::spool::Hint> hint_event(const std::string& event,
                                             const github::WebhookPayload& payload,
                                             const Config& config) {
  if (event == "issues" && payload.issue && is_from(payload, config, &GitHubConfig::repo) &&
      (payload.action == "closed" || payload.action == "reopened")) {
    return store::event::IssueMoved{payload.issue->number};
  }
  if (event == "pull_request" && payload.pull_request && config.github &&
      is_from(payload, config, &GitHubConfig::source_repo) &&
      std::ranges::count(kPullActions, payload.action) > 0) {
    return store::event::PullMoved{payload.pull_request->number};
  }
  const bool new_build = announces_a_build(event, payload, config);
  // With `nightly.at`, the tip is measured once a day, and earlier only on an explicit request.
  if (event == "repository_dispatch" || (new_build && !config.nightly.at)) {
    return store::event::PollWanted{};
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
    if (!net::verify_signature(secret_, request.body, request.header("x-hub-signature-256"))) {
      return {401, "X-Hub-Signature-256 is missing or wrong\n"};
    }
    github::WebhookPayload payload;
    try {
      payload = github::parse_webhook(request.body);
    } catch (const Error& error) {
      return {400, fmt::format("{}\n", error.what())};
    }
    const std::string event = request.header("x-github-event");
    const std::optional<CommandRequest> order =
        commands::parse_command_request(event, payload, config_);
    const std::optional<store::spool::Hint> hint = hint_event(event, payload, config_);
    const bool queued = event == "merge_group" && payload.merge_group && config_.github &&
                        is_from(payload, config_, &GitHubConfig::source_repo);
    if (!order && !hint && !queued) return {200, "nothing to do\n"};
    if (queued) store::spool::add(config_.state_dir, *payload.merge_group);
    if (order) store::spool::add(config_.state_dir, *order);
    if (hint) store::spool::add(config_.state_dir, *hint);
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

namespace {

constexpr std::size_t kMaxFormBytes = 32U << 10U;

ServerResponse retry_later(int status, std::string_view text) {
  ServerResponse response = api::error(status, text);
  response.headers["Retry-After"] = "1";
  return response;
}

std::string form_field(const ServerRequest& request, std::string_view name) {
  for (const std::string_view pair : split(request.body, '&')) {
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return net::percent_decode(replace_all(pair.substr(name.size() + 1), "+", " "));
    }
  }
  return {};
}

// Prevents an open redirect. A browser treats "//HOST" and "/\HOST" as another site, even if tabs
// or line breaks are mixed in.
bool is_own_path(std::string_view path) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 0x7F && letter != '\\'; };
  return path.starts_with('/') && !path.starts_with("//") && std::ranges::all_of(path, is_plain);
}

ServerResponse redirect(const std::string& to, const std::string& cookie) {
  return {.status = 303, .headers = {{"Location", to}, {"Set-Cookie", cookie}}};
}

// Wraps page and API handlers as routes. It checks access, applies the limits, opens a connection
// to the store for each request, and reports errors as HTML or JSON. Its routes share ownership of
// it.
class Site : public std::enable_shared_from_this<Site> {
 public:
  using Handler = ServerResponse (*)(const RequestContext&);

  Site(const Config& config, LoopHooks loop);

  Route page(std::string path, Page (*make)(const RequestContext&));
  // A route for programs, whose errors are JSON. A POST needs the token: a cookie is not enough.
  Route call(HttpMethod method, std::string path, Handler handle,
             std::size_t max_body_bytes = kMaxBodyBytes);
  Route sign_in();
  Route sign_out();

 private:
  enum class Audience { Person, Program };

  Route route(HttpMethod method, std::string path, Audience audience,
              std::function<ServerResponse(const RequestContext&)> handle);
  std::optional<ServerResponse> reject(const ServerRequest& request, HttpMethod method,
                                       Audience audience);
  std::optional<ServerResponse> check_rate_limit(const ServerRequest& request);
  ServerResponse dispatch(const ServerRequest& request, HttpMethod method, Audience audience,
                          const std::function<ServerResponse(const RequestContext&)>& handle) const;
  ServerResponse sign_in_page(const ServerRequest& request, const AccessDenial& denial,
                              const std::string& next) const;
  ServerResponse handle_sign_in(const ServerRequest& request) const;
  ServerResponse show(const Page& page, const ServerRequest& request) const;

  const Config& config_;
  LoopHooks loop_;
  AccessControl access_;
  Stopwatch uptime_;
  RateLimiter rate_limiter_;
  ConcurrencyLimiter readers_;
  // POSTs have their own limiter, since they may wait for a remote and must not block the pages.
  ConcurrencyLimiter writers_;
};

Site::Site(const Config& config, LoopHooks loop)
    : config_(config),
      loop_(std::move(loop)),
      access_(config, read_secret("PERFSHERIFF_API_TOKEN").value_or("")) {}

Route Site::page(std::string path, Page (*make)(const RequestContext&)) {
  return route(
      HttpMethod::Get, std::move(path), Audience::Person,
      [this, make](const RequestContext& context) { return show(make(context), context.request); });
}

Route Site::call(HttpMethod method, std::string path, Handler handle, std::size_t max_body_bytes) {
  Route made = route(method, std::move(path), Audience::Program, handle);
  made.max_body_bytes = max_body_bytes;
  return made;
}

Route Site::sign_in() {
  const auto self = shared_from_this();
  return {HttpMethod::Post, "/sign-in",
          [self](const ServerRequest& request) { return self->handle_sign_in(request); },
          [self](const ServerRequest& request) { return self->check_rate_limit(request); },
          kMaxFormBytes};
}

Route Site::sign_out() {
  return {.method = HttpMethod::Post,
          .path = "/sign-out",
          .handle =
              [self = shared_from_this()](const ServerRequest&) {
                return redirect(base_path(self->config_.server.url) + '/',
                                self->access_.sign_out());
              },
          .max_body_bytes = kMaxFormBytes};
}

Route Site::route(HttpMethod method, std::string path, Audience audience,
                  std::function<ServerResponse(const RequestContext&)> handle) {
  const auto self = shared_from_this();
  return {
      method, std::move(path),
      [=, handle = std::move(handle)](const ServerRequest& request) {
        ServerResponse response;
        ConcurrencyLimiter& limiter = method == HttpMethod::Get ? self->readers_ : self->writers_;
        const bool admitted =
            limiter.try_run([&] { response = self->dispatch(request, method, audience, handle); });
        return admitted ? response : retry_later(503, "Too many requests are waiting. Try again.");
      },
      [=](const ServerRequest& request) { return self->reject(request, method, audience); }};
}

std::optional<ServerResponse> Site::reject(const ServerRequest& request, HttpMethod method,
                                           Audience audience) {
  if (auto limited = check_rate_limit(request)) return limited;
  const std::optional<AccessDenial> denial = method == HttpMethod::Get
                                                 ? access_.check_read(request, system_clock().now())
                                                 : access_.check_write(request);
  if (!denial) return std::nullopt;
  ServerResponse response =
      audience == Audience::Program
          ? api::error(denial->status, denial->reason)
          : sign_in_page(request, {denial->status, denial->status == 401 ? "" : denial->reason},
                         url_with_query(request.path, request.query));
  if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

std::optional<ServerResponse> Site::check_rate_limit(const ServerRequest& request) {
  if (rate_limiter_.allows(request.client, uptime_.elapsed())) return std::nullopt;
  return retry_later(429, fmt::format("Too many requests. An address may send {} a second.",
                                      RateLimiter::kPerSecond));
}

ServerResponse Site::dispatch(
    const ServerRequest& request, HttpMethod method, Audience audience,
    const std::function<ServerResponse(const RequestContext&)>& handle) const {
  try {
    store::Store store(config_.state_dir);
    // A GET reads one snapshot of the store. Closing the connection ends the transaction.
    if (method == HttpMethod::Get) store.run_script("BEGIN");
    return handle({store, config_, request, loop_, system_clock().now()});
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::GiveUp) throw;
    const int status = error.kind() == Error::Kind::BadInput ? 400 : 503;
    return audience == Audience::Person ? show(problem_page(status, error.what()), request)
                                        : api::error(status, error.what());
  }
}

ServerResponse Site::sign_in_page(const ServerRequest& request, const AccessDenial& denial,
                                  const std::string& next) const {
  const bool may_sign_in = denial.status == 401;
  return show({.template_name = "sign_in",
               .title = may_sign_in ? "Sign in" : "No access",
               .view = {{"form", may_sign_in}, {"reason", denial.reason}, {"next", next}},
               .status = denial.status,
               .for_stranger = true},
              request);
}

ServerResponse Site::handle_sign_in(const ServerRequest& request) const {
  const std::string next = form_field(request, "next");
  if (!access_.is_token(trim(form_field(request, "token")))) {
    return sign_in_page(request, {401, "That is not the API token."}, next);
  }
  return redirect(base_path(config_.server.url) + (is_own_path(next) ? next : "/"),
                  access_.sign_in(system_clock().now()));
}

ServerResponse Site::show(const Page& page, const ServerRequest& request) const {
  return render_page(page, config_, request, access_.is_signed_in(request, system_clock().now()));
}

constexpr std::size_t kMaxBuildRequestBytes = 4U << 10U;

// Static files are the same in every installation, so they need no access check.
ServerResponse static_file(const std::string& name) {
  static const std::map<std::filesystem::path, const char*> types{
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".json", api::kJsonType},
      {".svg", "image/svg+xml"}};
  const auto found = assets().find("static/" + name);
  if (found == assets().end()) return {404, "There is no such file.\n"};
  return {200, std::string(found->second), types.at(std::filesystem::path(name).extension())};
}

ServerResponse cacheable_file(const ServerRequest& request) {
  ServerResponse response = static_file(request.captures.at("name"));
  if (response.status == 200) response.headers["Cache-Control"] = "max-age=2592000";
  return response;
}

}  // namespace

std::vector<Route> web_routes(const Config& config, const LoopHooks& loop) {
  using enum HttpMethod;
  const auto health = [is_healthy = loop.is_healthy](const ServerRequest&) {
    return is_healthy() ? ServerResponse{200, "ok\n"} : ServerResponse{503, "the loop is stuck\n"};
  };
  const auto site = std::make_shared<Site>(config, loop);
  return {
      {Get, "/healthz", health},
      webhook_route(config, loop.wake),
      {Get, "/static/{name}", cacheable_file},
      {Get, "/api/v1/openapi.json",
       [](const ServerRequest&) { return static_file("openapi.json"); }},
      site->sign_in(),
      site->sign_out(),

      site->page("/", overview_page),
      site->page("/cases", case_list_page),
      site->page("/cases/{number}", case_page),
      site->page("/series", series_list_page),
      site->page("/series/{number}", series_page),
      site->page("/compare", compare_page),
      site->page("/testbeds", testbeds_page),
      site->page("/jobs/{number}", job_page),
      site->call(Get, "/series/{number}/history.csv", series_csv),
      site->call(Get, "/jobs/{number}/logs/{name}", job_log),

      site->call(Get, "/metrics", api::get_metrics),
      site->call(Get, "/api/v1/status", api::get_status),
      site->call(Get, "/api/v1/cases", api::list_cases),
      site->call(Get, "/api/v1/cases/{number}", api::get_case),
      site->call(Get, "/api/v1/series", api::list_series),
      site->call(Get, "/api/v1/series/{number}", api::get_series),
      site->call(Get, "/api/v1/jobs", api::list_jobs),
      site->call(Get, "/api/v1/compare", api::get_comparison),
      site->call(Post, "/api/v1/builds", api::post_build, kMaxBuildRequestBytes),
      site->call(Post, "/api/v1/results", api::post_results),
  };
}

}  // namespace perfsheriff::web
