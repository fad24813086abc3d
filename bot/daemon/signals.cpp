#include "bot/daemon/signals.h"

#include <atomic>
#include <csignal>

#include <poll.h>

namespace perfsheriff {
namespace {

std::atomic<bool> stop_flag = false;
std::atomic<bool> reload_flag = false;

void request_stop(int /*signal*/) { stop_flag = true; }
void request_reload(int /*signal*/) { reload_flag = true; }

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  handle(SIGTERM, request_stop);
  handle(SIGINT, request_stop);
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_DFL) handle(SIGHUP, request_stop);  // Not under nohup.
  // A peer that hangs up, and a file that passes its size limit, are errors from `write`.
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);
}

bool stop_requested() { return stop_flag; }

void sleep_until_signal(Duration limit) {
  if (!stop_flag && !reload_flag) ::poll(nullptr, 0, static_cast<int>(limit / 1ms));
}

void catch_reload_signal() { handle(SIGHUP, request_reload); }

bool take_reload_request() { return reload_flag.exchange(false); }

}  // namespace perfsheriff
