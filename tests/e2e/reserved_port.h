// A port of loopback for a server that must be told its number.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace perfsheriff {

// While its socket is bound the kernel gives the port to nobody, and since that never listens, a
// server which sets SO_REUSEADDR may.
class ReservedPort {
 public:
  ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int yes = 1;
    socklen_t size = sizeof address_;
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    if (::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        ::bind(socket_.get(), generic, size) != 0 ||
        ::getsockname(socket_.get(), generic, &size) != 0) {
      throw system_failure("reserve a port");
    }
  }

  int number() const { return ntohs(address_.sin_port); }

 private:
  FileDescriptor socket_;
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

}  // namespace perfsheriff
