#include "bot/web/connections.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include "core/base/log.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kBufferSize = 16U << 10U;
constexpr Duration kLongestLinger = 2s;
// A round trip across the world takes less, so a crowd of prompt clients evicts nobody.
constexpr Duration kDelayToEvict = 300ms;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

std::ptrdiff_t Connection::read(std::span<char> into) {
  if (refused_ || answering_) return -1;
  while (taken_ == buffer_.size()) {
    if (in_head_ && moved_ >= kLargestHead) {
      refuse("431 Request Header Fields Too Large", "The headers may have 64 KiB in all.\n");
      return -1;
    }
    if (!await_in_time(POLLIN)) {
      // A browser opens spare connections, on which it expects nothing.
      if (moved_ > 0) refuse("408 Request Timeout", "The request came too slowly.\n");
      return -1;
    }
    buffer_.resize(kBufferSize);
    const ssize_t count = ::recv(socket(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    buffer_.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    taken_ = 0;
    moved_ += buffer_.size();
    if (count == 0 || (count < 0 && !would_block())) return count;
  }
  const std::size_t count = buffer_.copy(into.data(), into.size(), taken_);
  taken_ += count;
  return static_cast<std::ptrdiff_t>(count);
}

std::ptrdiff_t Connection::write(std::string_view bytes) {
  if (refused_) return -1;
  answering_ |= bytes.starts_with("HTTP/") && !bytes.starts_with("HTTP/1.1 100 ");
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::send(socket(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
      moved_ += static_cast<std::size_t>(count);
    } else if (!would_block() || !await_in_time(POLLOUT)) {
      return -1;
    }
  }
  return std::ssize(bytes);
}

void Connection::linger() {
  ::shutdown(socket(), SHUT_WR);
  std::array<char, kBufferSize> ignored{};
  for (const Stopwatch spent; await(POLLIN, kLongestLinger - spent.elapsed());) {
    if (::recv(socket(), ignored.data(), ignored.size(), MSG_DONTWAIT) <= 0) break;
  }
}

Duration Connection::delay() const {
  const Instant since = waiting_since_;
  if (since == Instant() || evicted_) return 0s;
  return waited_.load() + (std::chrono::steady_clock::now() - since);
}

void Connection::evict() {
  evicted_ = true;
  ::shutdown(socket(), SHUT_RD);
}

bool Connection::await(short event, Duration longest) {
  if (evicted_ || longest <= 0s) return false;
  const Instant start = std::chrono::steady_clock::now();
  waiting_since_ = start;
  // An eviction shows as the end of the input, which a wait to write would not notice by itself.
  constexpr Duration kWriteSlice = 100ms;
  pollfd watched{.fd = socket(), .events = event};
  int ready = 0;
  Duration spent = 0s;
  while (ready <= 0 && spent < longest && !evicted_) {
    const Duration slice = std::min(longest - spent, event == POLLOUT ? kWriteSlice : longest);
    ready = ::poll(&watched, 1, 1 + static_cast<int>(slice / 1ms));
    spent = std::chrono::steady_clock::now() - start;
  }
  waiting_since_ = Instant();
  waited_ = waited_.load() + spent;
  return ready > 0 && !evicted_;
}

bool Connection::await_in_time(short event) {
  const Duration earned(static_cast<double>(moved_) / kSlowestRate);
  return await(event, std::min(kPatience + earned - waited_.load(), 2 * kPatience));
}

void Connection::refuse(std::string_view status, std::string_view text) {
  write(
      fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
                  "Connection: close\r\n\r\n{}",
                  status, text.size(), text));
  refused_ = true;
}

Connections::~Connections() {
  std::unique_lock lock(mutex_);
  for (Seat& seat : seats_) seat.connection.evict();
  seat_left_.wait(lock, [&] { return std::ranges::all_of(seats_, &Seat::left); });
  seats_.clear();
}

void Connections::admit(Descriptor socket) {
  std::unique_lock lock(mutex_);
  while (true) {
    seats_.remove_if([](const Seat& seat) { return seat.left; });
    if (seats_.size() < kSeats) break;
    const auto delay_of = [](const Seat& seat) { return seat.connection.delay(); };
    Seat& slowest = *std::ranges::max_element(seats_, {}, delay_of);
    if (delay_of(slowest) > kDelayToEvict) slowest.connection.evict();
    seat_left_.wait_for(lock, 20ms);
  }
  Seat& seat = seats_.emplace_back(std::move(socket));
  try {
    seat.thread = std::jthread([this, &seat] { attend(seat); });
  } catch (const std::system_error& failure) {
    log::error("a connection is dropped, for want of a thread: {}", failure.what());
    seats_.pop_back();
  }
}

void Connections::attend(Seat& seat) {
  try {
    serve_(seat.connection);
    seat.connection.linger();
  } catch (const std::exception& failure) {
    log::error("a connection is dropped: {}", failure.what());
  }
  ::shutdown(seat.connection.socket(), SHUT_RDWR);
  const std::scoped_lock lock(mutex_);
  seat.left = true;
  seat_left_.notify_all();
}

}  // namespace perfsheriff::web
