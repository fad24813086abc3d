#include "bot/github/client.h"

#include <array>
#include <thread>

#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bot/github/permissions.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/keys.h"
#include "tests/support/manual_clock.h"
#include "tests/support/paths.h"
#include "tests/support/variables.h"

namespace perfsheriff::github {
namespace {

using Kind = Error::Kind;
using testing::AllOf;
using testing::SizeIs;

constexpr const char* kIssues = "/repos/acme/widgets/issues";
constexpr const char* kNewIssue = R"({"title": "Slow"})";

// A proxy for one CONNECT, which it always leads to that port on loopback.
class Tunnel {
 public:
  explicit Tunnel(int target) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    listen(listener_.get(), 1);
    getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this, target] { serve(target); });
  }
  ~Tunnel() { shutdown(listener_.get(), SHUT_RDWR); }

  int port() const { return port_; }
  // What the client said in the clear.
  std::string greeting() {
    shutdown(listener_.get(), SHUT_RDWR);
    thread_.join();
    return greeting_;
  }

 private:
  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
  }

  void serve(int target) {
    const FileDescriptor client(accept(listener_.get(), nullptr, nullptr));
    for (char letter = 0; !greeting_.ends_with("\r\n\r\n"); greeting_ += letter) {
      if (read(client.get(), &letter, 1) != 1) return;
    }
    if (greeting_.find("Proxy-Authorization") == std::string::npos) {
      const std::string_view refusal = "HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n";
      send(client.get(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
      return;
    }
    const FileDescriptor server(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address = loopback(target);
    ASSERT_EQ(connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    const std::string_view established = "HTTP/1.1 200 Connection established\r\n\r\n";
    send(client.get(), established.data(), established.size(), MSG_NOSIGNAL);
    std::array<pollfd, 2> ends{{{client.get(), POLLIN}, {server.get(), POLLIN}}};
    std::array<char, 4096> buffer{};
    while (poll(ends.data(), ends.size(), -1) > 0) {
      const std::size_t from = ends[0].revents != 0 ? 0 : 1;
      const ssize_t size = read(ends[from].fd, buffer.data(), buffer.size());
      if (size <= 0) return;
      send(ends[1 - from].fd, buffer.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL);
    }
  }

  FileDescriptor listener_;
  int port_ = 0;
  std::string greeting_;
  std::jthread thread_;
};

class GitHubClient : public testing::Test {
 protected:
  GitHubClient() {
    variables.unset_proxies();
    variables.set("GITHUB_TOKEN", FakeGitHub::kToken);
    variables.set("GITHUB_TOKEN_FILE", std::nullopt);
    start({});
  }

  void start(FakeGitHub::Options options) {
    options.clock = &clock;
    server.emplace(options);
    config = {FakeGitHub::kRepo, FakeGitHub::kRepo, server->api_url()};
    if (!options.app_key_file.empty()) config.app = {FakeGitHub::kAppId, options.app_key_file};
    client.emplace(config, clock);
  }

  void start_with_tls(const std::string& address) {
    write_certificate(scratch / "certificate.pem", scratch / "key.pem", address);
    start({.certificate_file = scratch / "certificate.pem", .key_file = scratch / "key.pem"});
  }

  void start_with_app() {
    write_rsa_key(scratch / "app.pem");
    variables.set("GITHUB_TOKEN", std::nullopt);
    start({.app_key_file = scratch / "app.pem"});
  }

  std::string failure(Kind kind) {
    return error_of([&] { client->request("GET", kIssues); }, kind);
  }

  double wait_asked_for() {
    try {
      client->request("GET", kIssues);
    } catch (const Error& error) {
      return error.kind() == Kind::TryAgain ? error.retry_after_seconds() : -1;
    }
    return 0;
  }

  // A public repository of another owner, to which the token's account cannot push.
  void watch_upstream() {
    config.source_repo = "up/stream";
    const auto answer = [](FakeGitHub::State&, const FakeGitHub::Request&,
                           const std::string& rest) {
      return FakeGitHub::Reply{
          .body = rest.empty()
                      ? R"({"private": false, "permissions": {"push": false, "pull": true}})"
                      : "[]",
          .headers = {{"X-OAuth-Scopes", "repo"}}};
    };
    server->edit()->routes.push_back({"GET", "/repos/up/stream*", "", answer});
  }

  std::vector<std::string> access(PermissionReport::Kind kind) {
    std::vector<std::string> lines;
    for (const PermissionReport& one :
         check_permissions({.report = {.cc = cc}, .github = config}, clock)) {
      if (one.kind == kind) lines.push_back(one.text);
    }
    return lines;
  }

  Variables variables;
  Scratch scratch;
  ManualClock clock;
  GitHubConfig config;
  std::vector<std::string> cc;
  std::optional<FakeGitHub> server;
  std::optional<Client> client;
};

TEST_F(GitHubClient, KeepsAnEnterprisePrefixThroughAllPages) {
  start({.prefix = "/api/v3"});
  server->edit()->page_size = 2;
  for (int i = 0; i < 5; ++i) server->add_issue({.author = "a+b[bot]"});
  EXPECT_THAT(client->pages(std::string(kIssues) + "?creator=a%2Bb%5Bbot%5D", 10), SizeIs(3));
  const FakeGitHub::Request last = server->state().requests.back();
  EXPECT_EQ(last.query.at("creator"), "a+b[bot]");
  EXPECT_THAT(last.headers.at("user-agent"), HasSubstr("perfsheriff"));
  EXPECT_EQ(last.headers.at("accept"), "application/vnd.github+json");
  EXPECT_THAT(client->pages(kIssues, 2), SizeIs(2));
}

TEST_F(GitHubClient, SendsTheTokenToNoOtherOrigin) {
  const FakeGitHub other;
  server->fail({.status = 200,
                .body = "[]",
                .headers = {{"Link", "<" + other.api_url() + "/x>; rel=\"next\""}}});
  EXPECT_THAT(error_of([&] { client->pages(kIssues, 10); }), HasSubstr("token is not sent"));
  server->fail({.status = 302, .headers = {{"Location", other.api_url() + "/x"}}});
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("token is not sent"));
  EXPECT_THAT(other.state().requests, IsEmpty());
}

TEST_F(GitHubClient, FollowsARenamedRepositoryWithItsBody) {
  server->fail({.path = "/repos/acme/old/*", .status = 307, .headers = {{"Location", kIssues}}});
  client->request("POST", "/repos/acme/old/issues", kNewIssue);
  EXPECT_EQ(server->state().issues.at(1).title, "Slow");
  server->fail({.status = 301, .headers = {{"Location", kIssues}}, .times = 100});
  EXPECT_THAT(failure(Kind::TryAgain), HasSubstr("more than 5 times"));
}

TEST_F(GitHubClient, AsksOnlyForWhatHasChanged) {
  server->add_issue({.title = "One"});
  const std::string first = client->request("GET", kIssues);
  EXPECT_EQ(client->request("GET", kIssues), first);
  EXPECT_EQ(server->state().requests.back().status, 304);
  server->add_issue({.title = "Two"});
  EXPECT_THAT(client->request("GET", kIssues), HasSubstr("Two"));
}

TEST_F(GitHubClient, LeavesASecondBetweenWrites) {
  client->request("POST", kIssues, kNewIssue);
  client->request("GET", kIssues);
  client->request("POST", kIssues, kNewIssue);
  const auto requests = server->state().requests;
  EXPECT_EQ(requests[1].time - requests[0].time, 0s);
  EXPECT_EQ(requests[2].time - requests[0].time, 1s);
}

TEST_F(GitHubClient, SleepsThroughAShortRateLimit) {
  server->fail({.status = 403, .headers = {{"Retry-After", "3"}}});
  client->request("POST", kIssues, kNewIssue);
  const FakeGitHub::State state = server->state();
  EXPECT_THAT(state.issues, SizeIs(1));
  EXPECT_EQ(state.requests[1].time - state.requests[0].time, 3s);
}

TEST_F(GitHubClient, AsksNothingUnderALongRateLimit) {
  const auto reset = fmt::format("{:.0f}", (clock.now() + 600s).time_since_epoch().count());
  server->fail(
      {.status = 403, .headers = {{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", reset}}});
  EXPECT_EQ(wait_asked_for(), 601);
  clock.sleep(101s);
  EXPECT_EQ(wait_asked_for(), 500);
  EXPECT_THAT(server->state().requests, SizeIs(1));
  clock.sleep(500s);
  EXPECT_EQ(wait_asked_for(), 0);
}

TEST_F(GitHubClient, WaitsLongerEachTimeThatALimitGivesNoTime) {
  server->fail({.status = 429});
  server->fail(
      {.status = 403, .body = R"({"message": "You have exceeded a secondary rate limit"})"});
  EXPECT_EQ(wait_asked_for(), 60);
  clock.sleep(60s);
  EXPECT_EQ(wait_asked_for(), 120);
}

TEST_F(GitHubClient, TellsFailuresApart) {
  server->fail({.status = 502, .body = "<html>Bad gateway</html>"});
  EXPECT_THAT(failure(Kind::TryAgain), HasSubstr("GET /repos/acme/widgets/issues with 502"));
  server->fail({.status = 0});
  EXPECT_THAT(failure(Kind::TryAgain), HasSubstr("no answer from"));
  server->fail({.status = 422, .body = R"({"message": "No", "errors": "too long"})"});
  EXPECT_THAT(failure(Kind::GiveUp), HasSubstr("too long"));
  server->fail({.status = 403, .body = R"({"message": "Unable to comment: issue is locked."})"});
  EXPECT_THAT(failure(Kind::GiveUp), HasSubstr("locked"));
  server->fail({.status = 410, .body = R"({"message": "Issues are disabled for this repo"})"});
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("Switch issues on"));
  server->edit()->permissions.clear();
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("Grant the permission issues=read"));
  EXPECT_THAT(server->state().requests, SizeIs(6));
}

TEST_F(GitHubClient, ReadsTheTokenAgainWhenItIsRefused) {
  variables.set("GITHUB_TOKEN", std::nullopt);
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("Set GITHUB_TOKEN"));
  variables.set("GITHUB_TOKEN_FILE", scratch.write("token", "expired-token\n").string());
  server->fail({.status = 401, .body = R"({"message": "expired-token is bad"})"});
  EXPECT_THAT(failure(Kind::BadInput), AllOf(HasSubstr("401"), Not(HasSubstr("expired-token"))));
  scratch.write("token", FakeGitHub::kToken);
  EXPECT_EQ(client->request("GET", kIssues), "[]");
}

TEST_F(GitHubClient, TrustsOnlyACertificateThatItCanVerify) {
  start_with_tls("127.0.0.1");
  variables.set("SSL_CERT_FILE", std::nullopt);
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("SSL_CERT_FILE"));
  EXPECT_THAT(server->state().requests, IsEmpty());
  variables.set("SSL_CERT_FILE", (scratch / "certificate.pem").string());
  EXPECT_EQ(client->request("GET", kIssues), "[]");

  start_with_tls("127.0.0.2");
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("not trusted"));
  EXPECT_THAT(server->state().requests, IsEmpty());
}

TEST_F(GitHubClient, TunnelsThroughAProxyThatNeverSeesTheToken) {
  start_with_tls("127.0.0.1");
  Tunnel proxy(server->port());
  variables.set("SSL_CERT_FILE", (scratch / "certificate.pem").string());
  variables.set("https_proxy", fmt::format("http://me:p%40ss@127.0.0.1:{}", proxy.port()));
  EXPECT_EQ(client->request("GET", kIssues), "[]");
  EXPECT_THAT(proxy.greeting(),
              AllOf(HasSubstr(fmt::format("CONNECT 127.0.0.1:{}", server->port())),
                    HasSubstr("Proxy-Authorization: Basic bWU6cEBzcw=="),
                    Not(HasSubstr(FakeGitHub::kToken))));
  EXPECT_THAT(server->state().requests.back().headers["proxy-authorization"],
              Not(HasSubstr("Basic")));
}

TEST_F(GitHubClient, AProxyThatWantsAPasswordIsNoOutage) {
  start_with_tls("127.0.0.1");
  const Tunnel proxy(server->port());
  variables.set("https_proxy", fmt::format("http://127.0.0.1:{}", proxy.port()));
  EXPECT_THAT([&] { client->request("GET", kIssues); },
              testing::ThrowsMessage<Error>(HasSubstr("Put the proxy's user and password")));
}

TEST_F(GitHubClient, UsesAPlainProxyUnlessTheHostIsExempt) {
  const FakeGitHub proxy;
  variables.set("HTTP_PROXY", fmt::format("127.0.0.1:{}", proxy.port()));
  client->attempt("GET", kIssues);
  EXPECT_THAT(proxy.state().requests, SizeIs(1));
  EXPECT_THAT(server->state().requests, IsEmpty());
  variables.set("no_proxy", "localhost, 127.0.0.1");
  client->request("GET", kIssues);
  EXPECT_THAT(server->state().requests, SizeIs(1));
}

TEST_F(GitHubClient, ReadsNoProxyAsCurlDoes) {
  variables.set("https_proxy", "http://proxy.test:3128/");
  const auto proxied = [&](const char* no_proxy) {
    variables.set("no_proxy", no_proxy);
    return net::proxy_for(*net::parse_url("https://git.acme.test/api/v3")).has_value();
  };
  for (const char* exempt :
       {"*", "acme.test", ".ACME.test", "x,*.acme.test", "git.acme.test:443"}) {
    EXPECT_FALSE(proxied(exempt)) << exempt;
  }
  for (const char* other : {"", ",", "cme.test", "git.acme.test:8443"}) {
    EXPECT_TRUE(proxied(other)) << other;
  }
}

TEST_F(GitHubClient, RenewsAnAppsTokenEarlyAndWhenItIsRevoked) {
  start_with_app();
  const auto tokens_made = [&] {
    return server->state().count_requests("POST", "*/access_tokens");
  };
  client->request("POST", kIssues, kNewIssue);
  clock.sleep(40min);
  client->request("GET", kIssues);
  EXPECT_EQ(server->state().issues.at(1).author, client->installation()->login);
  EXPECT_EQ(tokens_made(), 1U);
  clock.sleep(15min);
  client->request("GET", kIssues);
  EXPECT_EQ(tokens_made(), 2U);
  server->edit()->installation_tokens.clear();
  client->request("GET", kIssues);
  EXPECT_EQ(tokens_made(), 3U);
  EXPECT_EQ(redact(server->state().installation_tokens.begin()->first), "***");
}

TEST_F(GitHubClient, SaysWhatIsWrongWithAnApp) {
  start_with_app();
  server->fail({.path = "*/installation", .status = 404});
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("not installed on acme/widgets"));
  scratch.write("app.pem", "no key");
  EXPECT_THAT(failure(Kind::BadInput), HasSubstr("app.pem: this is no RSA private key"));
}

TEST_F(GitHubClient, NamesEachPermissionThatATokenLacksWithoutWriting) {
  EXPECT_THAT(access(PermissionReport::Kind::Missing), IsEmpty());
  EXPECT_THAT(access(PermissionReport::Kind::Warning), testing::Each(HasSubstr("does not tell")));
  server->edit()->scopes = "gist, repo";
  EXPECT_THAT(access(PermissionReport::Kind::Granted), SizeIs(4));
  server->edit()->permissions.erase("contents");
  EXPECT_THAT(access(PermissionReport::Kind::Warning), ElementsAre(HasSubstr("contents: read on")));
  server->edit()->scopes = "public_repo";
  EXPECT_THAT(access(PermissionReport::Kind::Missing), ElementsAre(HasSubstr("the scope 'repo'")));
  config.repo = "acme/unseen";
  EXPECT_THAT(access(PermissionReport::Kind::Missing),
              ElementsAre(HasSubstr("metadata: read on acme/unseen")));
  EXPECT_EQ(server->state().count_requests("GET", "*"), server->state().requests.size());
}

TEST_F(GitHubClient, NamesEachPermissionThatAnAppLacks) {
  start_with_app();
  server->edit()->permissions = {{"issues", "read"}, {"contents", "write"}};
  EXPECT_THAT(access(PermissionReport::Kind::Missing), ElementsAre(HasSubstr("issues: write")));
  EXPECT_THAT(access(PermissionReport::Kind::Warning),
              ElementsAre(HasSubstr("pull_requests: write"), HasSubstr("statuses: write")));
}

TEST_F(GitHubClient, ClaimsNoRightsWhereTheAppIsNotInstalled) {
  start_with_app();
  watch_upstream();
  EXPECT_THAT(
      access(PermissionReport::Kind::Warning),
      ElementsAre(HasSubstr("pull_requests: write on up/stream is missing, since the App is not"),
                  HasSubstr("statuses: write on up/stream is missing")));

  server->edit()->other_installations["up/stream"] = {{"contents", "read"}, {"statuses", "write"}};
  EXPECT_THAT(access(PermissionReport::Kind::Warning),
              ElementsAre(HasSubstr("pull_requests: write on up/stream is missing. Grant it")));
}

TEST_F(GitHubClient, UsesEachInstallationsOwnToken) {
  start_with_app();
  watch_upstream();
  const auto token_sent_to = [&](const std::string& path) {
    client->request("GET", path);
    return server->state().requests.back().headers.at("authorization");
  };
  EXPECT_EQ(token_sent_to("/repos/up/stream/pulls"), token_sent_to(kIssues));

  server->edit()->other_installations["up/stream"] = {{"contents", "read"}};
  clock.sleep(1h);
  EXPECT_EQ(token_sent_to("/repos/up/stream/pulls"), "Bearer token-for-up/stream");
  EXPECT_EQ(client->token_for("Up/Stream"), "token-for-up/stream");
  EXPECT_THAT(token_sent_to(kIssues), HasSubstr("installation-token"));
  EXPECT_EQ(server->state().count_requests("GET", "/repos/up/stream/installation"), 2U);
}

TEST_F(GitHubClient, ClaimsNoRightsThatAClassicTokensAccountLacks) {
  server->edit()->scopes = "repo";
  watch_upstream();
  EXPECT_THAT(access(PermissionReport::Kind::Warning),
              AllOf(SizeIs(2), testing::Each(HasSubstr("has no push access there"))));
}

TEST_F(GitHubClient, TellsWhetherATeamWillBeNotified) {
  const auto doubts = [&] { return join(access(PermissionReport::Kind::Warning), "\n"); };
  cc = {"@ann"};
  EXPECT_THAT(doubts(), Not(HasSubstr("notif")));
  cc = {"@ann", "@acme/perf"};
  EXPECT_THAT(doubts(), HasSubstr("Members: read, which it needs to notify @acme/perf"));
  const auto tell_scopes = [&](const char* scopes) {
    server->fail(
        {.path = "/user", .status = 200, .body = "{}", .headers = {{"X-OAuth-Scopes", scopes}}});
  };
  tell_scopes("repo");
  EXPECT_THAT(doubts(), HasSubstr("@acme/perf will not be notified. Give the token the scope"));
  tell_scopes("read:org, repo");
  EXPECT_THAT(doubts(), Not(HasSubstr("notif")));
  server->edit()->login = "github-actions[bot]";
  EXPECT_THAT(doubts(), HasSubstr("GITHUB_TOKEN cannot mention a team"));

  start_with_app();
  EXPECT_THAT(doubts(), HasSubstr("Grant the App the organisation's permission Members: read"));
  server->edit()->permissions["members"] = "read";
  EXPECT_EQ(doubts(), "");
}

}  // namespace
}  // namespace perfsheriff::github
