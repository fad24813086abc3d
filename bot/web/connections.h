// The library gives each connection one of a few threads, and waits on it for as long as a byte
// comes now and then: eight slow clients would silence the webhook. So the sockets are ours. Each
// has a thread and a deadline, and when all seats are taken, the client that has kept us waiting
// longest gives up its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "core/base/clock.h"
#include "core/base/files.h"

namespace perfsheriff::web {

// One request and its answer. A client may keep us waiting for `kPatience`, and for as long again
// as its bytes take at `kSlowestRate`.
class Connection {
 public:
  static constexpr Duration kGracePeriod = 5s;
  static constexpr double kMinBytesPerSecond = 32 << 10;
  static constexpr std::size_t kMaxHeaderBytes = 64U << 10U;

  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  int socket() const { return socket_.get(); }
  // Both fail once the client is refused. Reading also fails once the answer has begun.
  std::ptrdiff_t read(std::span<char> into);
  std::ptrdiff_t write(std::string_view bytes);
  void finish_headers() { reading_headers_ = false; }
  // Closing a socket with unread bytes would reset it, and the client might lose the answer.
  void linger();

  // For other threads. How long it has kept us waiting; zero while we are not waiting for it.
  Duration delay() const;
  // It ends at its next wait.
  void evict();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  bool await(short event, Duration timeout);
  bool await_before_deadline(short event);
  void reject(std::string_view status, std::string_view text);

  Descriptor socket_;
  std::string buffer_;
  std::size_t buffer_offset_ = 0;      // From the buffer.
  std::size_t bytes_transferred_ = 0;  // Bytes, either way.
  bool reading_headers_ = true;
  bool responding_ = false;
  bool rejected_ = false;

  std::atomic<bool> evicted_ = false;
  std::atomic<Duration> waited_{};
  std::atomic<Instant> waiting_since_{};  // Zero while it is not.
};

class ConnectionPool {
 public:
  static constexpr std::size_t kMaxConnections = 256;

  explicit ConnectionPool(std::function<void(Connection&)> serve) : serve_(std::move(serve)) {}
  ~ConnectionPool();

  // Blocks until there is a seat. Meanwhile further clients wait in the kernel's queue.
  void admit(Descriptor socket);

 private:
  struct Slot {
    explicit Slot(Descriptor socket) : connection(std::move(socket)) {}

    Connection connection;
    bool finished = false;
    std::jthread thread;
  };

  void run_slot(Slot& slot);

  std::function<void(Connection&)> serve_;

  std::mutex mutex_;  // Guards this group.
  std::condition_variable slot_freed_;
  std::list<Slot> slots_;
};

}  // namespace perfsheriff::web
