// The server's client connections, with deadlines that protect it from slow clients.
//
// cpp-httplib serves connections from a small thread pool, and waits on each for as long as bytes
// keep trickling in. Eight slow clients could block all webhooks. So perfsheriff handles the
// sockets itself. Each connection has its own thread and a deadline. When the pool is full, the
// client that has kept the server waiting longest is evicted.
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

// A connection that carries one request and its response. The server waits on a client for
// `kGracePeriod` in total, plus the time that its bytes would take at `kMinBytesPerSecond`.
class ClientConnection {
 public:
  static constexpr Duration kGracePeriod = 5s;
  static constexpr double kMinBytesPerSecond = 32 << 10;
  static constexpr std::size_t kMaxHeaderBytes = 64U << 10U;

  explicit ClientConnection(FileDescriptor socket) : socket_(std::move(socket)) {}

  int socket() const { return socket_.get(); }
  // Both return -1 once the client has been rejected. So does read() once the response has begun.
  std::ptrdiff_t read(std::span<char> into);
  std::ptrdiff_t write(std::string_view bytes);
  void finish_headers() { reading_headers_ = false; }
  // Drains the input before the socket is closed. Closing it with unread bytes would reset the
  // connection, and the client might lose the response.
  void linger();

  // Other threads may call these two. delay() is the total time spent waiting for this client, or
  // zero if the server is not waiting for it now.
  Duration delay() const;
  // Makes the connection's current or next wait fail.
  void evict();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  bool await(short event, Duration timeout);
  bool await_before_deadline(short event);
  void reject(std::string_view status, std::string_view text);

  FileDescriptor socket_;
  std::string buffer_;
  std::size_t buffer_offset_ = 0;      // How much of the buffer has been consumed.
  std::size_t bytes_transferred_ = 0;  // In both directions.
  bool reading_headers_ = true;
  bool responding_ = false;
  bool rejected_ = false;

  std::atomic<bool> evicted_ = false;
  std::atomic<Duration> waited_{};
  std::atomic<Instant> waiting_since_{};  // Zero while not waiting.
};

// Serves each connection on a thread of its own, up to `kMaxConnections` at once.
class ConnectionPool {
 public:
  static constexpr std::size_t kMaxConnections = 256;

  explicit ConnectionPool(std::function<void(ClientConnection&)> serve)
      : serve_(std::move(serve)) {}
  ~ConnectionPool();

  // Blocks until a slot is free. Meanwhile, further clients wait in the kernel's listen queue.
  void admit(FileDescriptor socket);

 private:
  struct ConnectionSlot {
    explicit ConnectionSlot(FileDescriptor socket) : connection(std::move(socket)) {}

    ClientConnection connection;
    bool finished = false;
    std::jthread thread;
  };

  void run_slot(ConnectionSlot& slot);

  std::function<void(ClientConnection&)> serve_;

  std::mutex mutex_;  // Guards all members below.
  std::condition_variable slot_freed_;
  std::list<ConnectionSlot> slots_;
};

}  // namespace perfsheriff::web
