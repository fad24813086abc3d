// What the server refuses, and that it goes on answering meanwhile.

#include <atomic>
#include <latch>
#include <thread>

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "bot/github/crypto.h"
#include "bot/web/connections.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "bot/web/throttle.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

using ::testing::StartsWith;

// A client that sends just what it is told to.
class RawClient {
 public:
  RawClient(int port, std::string_view bytes) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(port)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
        0) {
      throw system_failure("connect");
    }
    send(bytes);
  }

  void send(std::string_view bytes) {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  bool is_answered() const {
    pollfd watched{.fd = socket_.get(), .events = POLLIN};
    return ::poll(&watched, 1, 0) > 0;
  }
  std::string answer() {
    std::string text(4096, '\0');
    const ssize_t count = ::recv(socket_.get(), text.data(), text.size(), MSG_WAITALL);
    return text.substr(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }

 private:
  Descriptor socket_;
};

std::string post_of(std::string_view path, std::size_t length) {
  return fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n", path, length);
}

class ServerLimits : public ::testing::Test {
 protected:
  static constexpr const char* kSecret = "webhook-secret";

  std::vector<Route> routes() {
    variables.set("PERFSHERIFF_WEBHOOK_SECRET", kSecret);
    variables.set("PERFSHERIFF_API_TOKEN", "api-token");
    return web_routes(config, {.is_healthy = [this] { return healthy.load(); }, .wake = [] {}});
  }

  void expect_service() {
    EXPECT_EQ(client.get("/healthz").status, 200);
    const WebClient::Headers headers{
        {"X-GitHub-Event", "ping"},
        {"X-Hub-Signature-256", github::webhook_signature(kSecret, "{}")}};
    EXPECT_EQ(client.send("POST", "/webhook", "{}", headers).status, 200);
  }

  Variables variables;
  Scratch scratch;
  std::atomic<bool> healthy = true;
  Config config{.state_dir = scratch / "state", .server = {.port = 0}};
  Server server{config.server, routes()};
  int port = server.port();
  WebClient client{port};
};

TEST_F(ServerLimits, HealthzFailsWhileTheLoopIsStuck) {
  healthy = false;
  EXPECT_EQ(client.get("/healthz").status, 503);
  EXPECT_THAT(client.get("/").body, HasSubstr("The loop is stuck"));
  EXPECT_THAT(client.get("/metrics").body, HasSubstr("\nperfsheriff_healthy 0\n"));
}

TEST_F(ServerLimits, WhatIsTooLargeOrHasNoTokenIsRefusedWithoutWaitingForTheBody) {
  const std::string declared = RawClient(port, post_of("/webhook", kLargestBody + 1)).answer();
  EXPECT_THAT(declared, StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(declared, HasSubstr("at most 26214400 bytes"));
  EXPECT_THAT(RawClient(port, post_of("/api/v1/results", 1000)).answer(),
              StartsWith("HTTP/1.1 401"));
  EXPECT_THAT(RawClient(port, post_of("/nowhere", 1000)).answer(), StartsWith("HTTP/1.1 404"));

  const std::string chunked =
      "POST /sign-in HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n";
  EXPECT_THAT(RawClient(port, chunked + std::string(40'000, 'x')).answer(),
              StartsWith("HTTP/1.1 413"));
  std::string head = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 20; ++i) head += fmt::format("X-{}: {}\r\n", i, std::string(5000, 'x'));
  EXPECT_THAT(RawClient(port, head).answer(), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(RawClient(port, "GET /" + std::string(9000, 'x') + " HTTP/1.1\r\n\r\n").answer(),
              StartsWith("HTTP/1.1 414"));
  expect_service();
}

TEST_F(ServerLimits, LargeBodiesShareAFixedRoom) {
  const std::string nearly_all =
      post_of("/webhook", kLargestBody) + std::string(kLargestBody - 1, 'x');
  std::vector<RawClient> crowd;
  while (crowd.size() < 5) crowd.emplace_back(port, nearly_all);
  ASSERT_TRUE(eventually([&] { return std::ranges::any_of(crowd, &RawClient::is_answered); }));
  EXPECT_THAT(std::ranges::find_if(crowd, &RawClient::is_answered)->answer(),
              StartsWith("HTTP/1.1 503"));
  expect_service();
}

TEST_F(ServerLimits, ClientsThatDripAreRefusedAndShutNobodyOut) {
  std::vector<RawClient> crowd;
  while (crowd.size() < Connections::kSeats + 40) {
    crowd.emplace_back(
        port, crowd.size() % 2 == 0 ? "GET / HTTP/1.1\r\nX: " : post_of("/webhook", 90'000));
  }
  expect_service();
  // None is ever silent for long, so only a deadline for the whole request ends them.
  ASSERT_TRUE(eventually([&] {
    std::this_thread::sleep_for(200ms);
    for (RawClient& one : crowd) {
      if (!one.is_answered()) one.send("x");
    }
    return std::ranges::all_of(crowd, &RawClient::is_answered);
  }));
  EXPECT_THAT(crowd.back().answer(), StartsWith("HTTP/1.1 408"));
  EXPECT_THAT(crowd[crowd.size() - 2].answer(), HasSubstr("came too slowly"));
}

TEST_F(ServerLimits, AFloodIsRefusedButNotWebhooksOrHealthz) {
  int sent = 0;
  std::string answer;
  for (; sent < 20'000 && !answer.starts_with("HTTP/1.1 429"); ++sent) {
    answer = RawClient(port, post_of("/api/v1/builds", 0)).answer();
  }
  EXPECT_GT(sent, web::RateLimit::kBurst);
  EXPECT_THAT(answer, HasSubstr("Retry-After: 1"));
  for (int i = 0; i < 10; ++i) expect_service();
}

TEST(RateLimit, CountsEachAddressAloneAndRecovers) {
  web::RateLimit limit;
  const auto allowed_at = [&](Duration now) {
    int count = 0;
    while (limit.allows("a", now)) ++count;
    return count;
  };
  EXPECT_EQ(allowed_at(0s), 600);
  EXPECT_TRUE(limit.allows("b", 0s));
  EXPECT_EQ(allowed_at(1s), 20);
  EXPECT_EQ(allowed_at(1h), 600);
}

TEST(Turnstile, LetsAFewWorkAndTurnsAwayThoseWhoCannotWait) {
  using web::Turnstile;
  constexpr std::size_t kRoom = Turnstile::kAtWork + Turnstile::kWaiting;
  Turnstile turnstile;
  std::latch go(1);
  std::atomic<std::size_t> started = 0;
  std::atomic<int> refused = 0;
  const auto work = [&] {
    ++started;
    go.wait();
  };
  std::vector<std::jthread> crowd;
  while (crowd.size() < kRoom + 1) crowd.emplace_back([&] { refused += !turnstile.pass(work); });
  EXPECT_TRUE(eventually([&] { return refused == 1 && started == Turnstile::kAtWork; }));
  go.count_down();
  crowd.clear();
  EXPECT_EQ(started, kRoom);
}

}  // namespace
}  // namespace perfsheriff
