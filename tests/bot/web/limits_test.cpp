// How the server shares itself out. tests/e2e/server_limits_test.cpp tries its refusals.

#include <atomic>
#include <latch>
#include <thread>

#include "bot/web/access.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

TEST(Healthz, FailsWhileTheLoopIsStuck) {
  const Scratch scratch;
  const Config config{.state_dir = scratch / "state", .server = {.port = 0}};
  const web::Server server(
      config.server, web::web_routes(config, {.is_healthy = [] { return false; }, .wake = [] {}}));
  const WebClient client(server.port());
  EXPECT_EQ(client.get("/healthz").status, 503);
  EXPECT_THAT(client.get("/").body, HasSubstr("The loop is stuck"));
  EXPECT_THAT(client.get("/metrics").body, HasSubstr("\nperfsheriff_healthy 0\n"));
}

TEST(RateLimiter, CountsEachAddressAloneAndRecovers) {
  web::RateLimiter limit;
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

TEST(ConcurrencyLimiter, LetsAFewWorkAndTurnsAwayThoseWhoCannotWait) {
  using web::ConcurrencyLimiter;
  constexpr std::size_t kRoom = ConcurrencyLimiter::kMaxRunning + ConcurrencyLimiter::kMaxWaiting;
  ConcurrencyLimiter limiter;
  std::latch go(1);
  std::atomic<std::size_t> started = 0;
  std::atomic<int> refused = 0;
  const auto work = [&] {
    ++started;
    go.wait();
  };
  std::vector<std::jthread> crowd;
  while (crowd.size() < kRoom + 1) crowd.emplace_back([&] { refused += !limiter.try_run(work); });
  EXPECT_TRUE(
      eventually([&] { return refused == 1 && started == ConcurrencyLimiter::kMaxRunning; }));
  go.count_down();
  crowd.clear();
  EXPECT_EQ(started, kRoom);
}

}  // namespace
}  // namespace perfsheriff
