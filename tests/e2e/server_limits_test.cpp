// What the daemon's server refuses in little memory and time, and that it goes on answering.

#include <csignal>
#include <set>
#include <thread>

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "bot/net/crypto.h"
#include "bot/store/status.h"
#include "bot/web/access.h"
#include "bot/web/connections.h"
#include "bot/web/routes.h"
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
  FileDescriptor socket_;
};

std::string post_of(std::string_view path, std::size_t length) {
  return fmt::format("POST {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n", path, length);
}

#ifdef PERFSHERIFF_SANITIZED
constexpr bool kCapped = false;  // A sanitizer reserves terabytes, and is many times slower.
#else
constexpr bool kCapped = true;
#endif

// The daemon inherits this from us.
std::size_t stack_of_a_thread() {
  pthread_attr_t defaults{};
  std::size_t bytes = 0;
  ::pthread_attr_init(&defaults);
  ::pthread_attr_getstacksize(&defaults, &bytes);
  ::pthread_attr_destroy(&defaults);
  return bytes;
}

class ServerLimits : public ::testing::Test {
 protected:
  static constexpr const char* kSecret = "webhook-secret";

  Running start() {
    box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
    box.configure();
    box.environment = {{"PERFSHERIFF_WEBHOOK_SECRET", kSecret},
                       {"PERFSHERIFF_API_TOKEN", "api-token"}};
    return box.start({"serve"});
  }

  // A client's thread touches little of its stack, but the kernel counts it all.
  void cap_for(std::size_t clients) const {
    if (!kCapped) return;
    const rlim_t bytes = 600'000'000 + clients * stack_of_a_thread();
    const rlimit memory{bytes, bytes};
    const rlimit seconds{20, 20};
    const int pid = store::running_daemon(box.scratch / ".perfsheriff").value().pid;
    ASSERT_EQ(::prlimit(pid, RLIMIT_DATA, &memory, nullptr), 0);
    ASSERT_EQ(::prlimit(pid, RLIMIT_CPU, &seconds, nullptr), 0);
  }

  void expect_service() {
    EXPECT_EQ(client.get("/healthz").status, 200);
    const WebClient::Headers headers{{"X-GitHub-Event", "ping"},
                                     {"X-Hub-Signature-256", net::hmac_signature(kSecret, "{}")}};
    EXPECT_EQ(client.send("POST", "/webhook", "{}", headers).status, 200);
  }

  // The daemon outlives a want of memory, so only its log shows that it met the cap.
  void TearDown() override {
    EXPECT_EQ(daemon.stop(SIGTERM), 0);
    EXPECT_THAT(daemon.log(), Not(HasSubstr("bad_alloc")));
    EXPECT_THAT(daemon.log(), Not(HasSubstr("a connection is dropped")));
  }

  Sandbox box;
  Running daemon = start();
  int port = daemon.port();
  WebClient client{port};
};

TEST_F(ServerLimits, WhatIsTooLargeOrHasNoTokenIsRefusedWithoutWaitingForTheBody) {
  cap_for(1);
  const std::string declared =
      RawClient(port, post_of("/webhook", web::kMaxBodyBytes + 1)).answer();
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
  constexpr std::size_t kCrowd = 60;  // Their bodies would not fit under the cap.
  cap_for(kCrowd);
  std::vector<RawClient> crowd;
  while (crowd.size() < kCrowd) crowd.emplace_back(port, post_of("/webhook", web::kMaxBodyBytes));
  const std::string piece(web::kMaxBodyBytes / 100, 'x');
  for (int pieces = 0; pieces < 100; ++pieces) {
    for (RawClient& one : crowd) {
      if (!one.is_answered()) one.send(piece);
    }
  }
  std::set<std::string> answers;
  for (RawClient& one : crowd) answers.insert(one.answer().substr(0, 12));
  answers.erase("HTTP/1.1 408");  // On a busy machine, we may be too slow.
  answers.erase("HTTP/1.1 401");  // Read whole, and found unsigned.
  EXPECT_THAT(answers, ElementsAre("HTTP/1.1 503"));
  expect_service();
}

TEST_F(ServerLimits, ClientsThatDripAreRefusedAndShutNobodyOut) {
  cap_for(web::ConnectionPool::kMaxConnections);
  std::vector<RawClient> crowd;
  while (crowd.size() < web::ConnectionPool::kMaxConnections + 40) {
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
  cap_for(1);
  int sent = 0;
  std::string answer;
  for (; sent < 20'000 && !answer.starts_with("HTTP/1.1 429"); ++sent) {
    answer = RawClient(port, post_of("/api/v1/builds", 0)).answer();
  }
  EXPECT_GT(sent, web::RateLimiter::kBurst);
  EXPECT_THAT(answer, HasSubstr("Retry-After: 1"));
  for (int i = 0; i < 10; ++i) expect_service();
}

}  // namespace
}  // namespace perfsheriff
