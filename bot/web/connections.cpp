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
constexpr Duration kMaxLinger = 2s;
// This exceeds a round trip across the world, so a client that responds promptly is never evicted.
constexpr Duration kDelayToEvict = 300ms;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

std::ptrdiff_t ClientConnection::read(std::span<char> into) {
  if (rejected_ || responding_) return -1;
  while (buffer_offset_ == buffer_.size()) {
    if (reading_headers_ && bytes_transferred_ >= kMaxHeaderBytes) {
      reject("431 Request Header Fields Too Large", "The headers may have 64 KiB in all.\n");
      return -1;
    }
    if (!await_before_deadline(POLLIN)) {
      // A browser opens spare connections that it never uses. Close those without a response.
      if (bytes_transferred_ > 0) reject("408 Request Timeout", "The request came too slowly.\n");
      return -1;
    }
    buffer_.resize(kBufferSize);
    const ssize_t count = ::recv(socket(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    buffer_.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    buffer_offset_ = 0;
    bytes_transferred_ += buffer_.size();
    if (count == 0 || (count < 0 && !would_block())) return count;
  }
  const std::size_t count = buffer_.copy(into.data(), into.size(), buffer_offset_);
  buffer_offset_ += count;
  return static_cast<std::ptrdiff_t>(count);
}

std::ptrdiff_t ClientConnection::write(std::string_view bytes) {
  if (rejected_) return -1;
  responding_ |= bytes.starts_with("HTTP/") && !bytes.starts_with("HTTP/1.1 100 ");
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::send(socket(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
      bytes_transferred_ += static_cast<std::size_t>(count);
    } else if (!would_block() || !await_before_deadline(POLLOUT)) {
      return -1;
    }
  }
  return std::ssize(bytes);
}

void ClientConnection::linger() {
  ::shutdown(socket(), SHUT_WR);
  std::array<char, kBufferSize> ignored{};
  for (const Stopwatch spent; await(POLLIN, kMaxLinger - spent.elapsed());) {
    if (::recv(socket(), ignored.data(), ignored.size(), MSG_DONTWAIT) <= 0) break;
  }
}

Duration ClientConnection::delay() const {
  const Instant since = waiting_since_;
  if (since == Instant() || evicted_) return 0s;
  return waited_.load() + (std::chrono::steady_clock::now() - since);
}

void ClientConnection::evict() {
  evicted_ = true;
  ::shutdown(socket(), SHUT_RD);
}

bool ClientConnection::await(short event, Duration timeout) {
  if (evicted_ || timeout <= 0s) return false;
  const Instant start = std::chrono::steady_clock::now();
  waiting_since_ = start;
  // Eviction shuts down the input, which does not end a wait for POLLOUT. So poll in short slices.
  constexpr Duration kWriteSlice = 100ms;
  pollfd watched{.fd = socket(), .events = event};
  int ready = 0;
  Duration spent = 0s;
  while (ready <= 0 && spent < timeout && !evicted_) {
    const Duration slice = std::min(timeout - spent, event == POLLOUT ? kWriteSlice : timeout);
    ready = ::poll(&watched, 1, 1 + static_cast<int>(slice / 1ms));
    spent = std::chrono::steady_clock::now() - start;
  }
  waiting_since_ = Instant();
  waited_ = waited_.load() + spent;
  return ready > 0 && !evicted_;
}

bool ClientConnection::await_before_deadline(short event) {
  const Duration earned(static_cast<double>(bytes_transferred_) / kMinBytesPerSecond);
  return await(event, std::min(kGracePeriod + earned - waited_.load(), 2 * kGracePeriod));
}

void ClientConnection::reject(std::string_view status, std::string_view text) {
  write(
      fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
                  "Connection: close\r\n\r\n{}",
                  status, text.size(), text));
  rejected_ = true;
}

ConnectionPool::~ConnectionPool() {
  std::unique_lock lock(mutex_);
  for (ConnectionSlot& slot : slots_) slot.connection.evict();
  slot_freed_.wait(lock, [&] { return std::ranges::all_of(slots_, &ConnectionSlot::finished); });
  slots_.clear();
}

void ConnectionPool::admit(FileDescriptor socket) {
  std::unique_lock lock(mutex_);
  while (true) {
    slots_.remove_if([](const ConnectionSlot& slot) { return slot.finished; });
    if (slots_.size() < kMaxConnections) break;
    const auto delay_of = [](const ConnectionSlot& slot) { return slot.connection.delay(); };
    ConnectionSlot& slowest = *std::ranges::max_element(slots_, {}, delay_of);
    if (delay_of(slowest) > kDelayToEvict) slowest.connection.evict();
    slot_freed_.wait_for(lock, 20ms);
  }
  ConnectionSlot& slot = slots_.emplace_back(std::move(socket));
  try {
    slot.thread = std::jthread([this, &slot] { run_slot(slot); });
  } catch (const std::system_error& failure) {
    log::error("a connection is dropped, for want of a thread: {}", failure.what());
    slots_.pop_back();
  }
}

void ConnectionPool::run_slot(ConnectionSlot& slot) {
  try {
    serve_(slot.connection);
    slot.connection.linger();
  } catch (const std::exception& failure) {
    log::error("a connection is dropped: {}", failure.what());
  }
  ::shutdown(slot.connection.socket(), SHUT_RDWR);
  const std::scoped_lock lock(mutex_);
  slot.finished = true;
  slot_freed_.notify_all();
}

}  // namespace perfsheriff::web
