#include "core/process/process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/linux.h"

namespace perfsheriff::process {
namespace {

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

enum class Session { Ours, Own };

class SpawnAttributes {
 public:
  SpawnAttributes(const fs::path& directory, const std::array<int, 3>& streams, Session session) {
    ::posix_spawn_file_actions_init(&actions_);
    for (int target = 0; const int stream : streams) {
      ::posix_spawn_file_actions_adddup2(&actions_, stream, target++);
    }
    // Libraries open descriptors without O_CLOEXEC.
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1);
    if (!directory.empty()) ::posix_spawn_file_actions_addchdir_np(&actions_, directory.c_str());

    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    const int detach = session == Session::Own ? POSIX_SPAWN_SETSID : 0;
    ::posix_spawnattr_setflags(
        &attributes_, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | detach));
  }
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  int start(const fs::path& program, const CStrings& arguments, const CStrings& variables) const {
    pid_t pid = 0;
    errno = ::posix_spawn(&pid, program.c_str(), &actions_, &attributes_, arguments.get(),
                          variables.get());
    if (errno != 0) throw system_failure("start " + program.string());
    return pid;
  }

 private:
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

// Input goes through a memfd, not a pipe, so a child that ignores it cannot block us or raise
// SIGPIPE.
FileDescriptor input_file(std::string_view text) {
  FileDescriptor file(::memfd_create("input", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw system_failure("prepare a command's input");
  }
  return file;
}

int spawn(const Command& command, int out, int err, Session session) {
  auto environment = current_environment();
  for (const auto& [name, value] : command.environment) {
    environment.erase(name);
    if (value) environment[name] = *value;
  }
  const std::string& name = command.arguments.at(0);
  const auto search = environment.find("PATH");
  const auto program =
      name.find('/') != std::string::npos
          ? fs::path(name)
          : find_program(name, search == environment.end() ? kDefaultPath : search->second);
  if (!program) throw give_up("cannot start {}: it is not on PATH. Install it", name);
  if (!command.directory.empty() && ::access(command.directory.c_str(), X_OK) != 0) {
    throw system_failure(fmt::format("start {} in {}", name, command.directory.string()));
  }
  const FileDescriptor input = input_file(command.input);
  return SpawnAttributes(command.directory, {input.get(), out, err}, session)
      .start(*program, CStrings(command.arguments), CStrings(environment));
}

std::optional<int> reap(int pid, int flags) {
  int status = 0;
  pid_t found = 0;
  while ((found = ::waitpid(pid, &status, flags)) < 0) {
    if (errno != EINTR) throw system_failure("wait for a child process");
  }
  return found == 0 ? std::nullopt : std::optional(exit_status(status));
}

struct RunningCommands {
  std::mutex mutex;
  std::set<int> pids;
};

RunningCommands& running_commands() {
  static RunningCommands instance;
  return instance;
}

// Registers a process group leader for `terminate_running_commands`, during this object's lifetime.
class RunningCommand {
 public:
  explicit RunningCommand(int pid);
  RunningCommand(const RunningCommand&) = delete;
  RunningCommand& operator=(const RunningCommand&) = delete;
  ~RunningCommand();

 private:
  int pid_;
};

RunningCommand::RunningCommand(int pid) : pid_(pid) {
  const std::scoped_lock lock(running_commands().mutex);
  running_commands().pids.insert(pid);
}

RunningCommand::~RunningCommand() {
  const std::scoped_lock lock(running_commands().mutex);
  running_commands().pids.erase(pid_);
}

}  // namespace

// Waits for the child's exit, not for the pipes to close: ssh and `git gc` leave daemons behind
// that keep them open.
CommandResult capture(const Command& command) {
  Pipe out;
  Pipe err;
  const Stopwatch stopwatch;
  const int pid = spawn(command, out.write_end(), err.write_end(),
                        command.timeout ? Session::Own : Session::Ours);
  std::optional<RunningCommand> running;
  if (command.timeout) running.emplace(pid);
  out.close_write_end();
  err.close_write_end();
  const FileDescriptor exit = watch_exit(pid);

  CommandResult captured;
  std::optional<int> status;
  while (!status) {
    const Duration left = command.timeout ? *command.timeout - stopwatch.elapsed() : Duration(1h);
    if (left <= 0s) {
      ::kill(-pid, SIGKILL);
      captured.timed_out = true;
    } else {
      wait_readable({out.read_end(), err.read_end(), exit.get()},
                    exit ? left : std::min(left, kExitPollPeriod));
    }
    status = reap(pid, captured.timed_out ? 0 : WNOHANG);
    out.drain(captured.out);
    err.drain(captured.err);
  }
  captured.status = *status;
  return captured;
}

std::optional<fs::path> find_program(std::string_view name) {
  const char* search = std::getenv("PATH");
  return find_program(name, search != nullptr ? search : kDefaultPath);
}

std::optional<fs::path> find_program(std::string_view name, std::string_view search) {
  for (const std::string_view directory : split(search, ':')) {
    const fs::path candidate = fs::path(directory.empty() ? "." : directory) / name;
    std::error_code absent;
    if (::access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, absent)) {
      return fs::absolute(candidate);
    }
  }
  return std::nullopt;
}

std::map<std::string, std::string> current_environment() {
  std::map<std::string, std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

BackgroundProcess::BackgroundProcess(const Command& command, const fs::path& log) {
  append_file(log, "");
  const FileDescriptor file(::open(log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw system_failure("open " + log.string());
  pid_ = spawn(command, file.get(), file.get(), Session::Own);
}

std::optional<int> BackgroundProcess::poll() {
  if (!status_) status_ = reap(pid_, WNOHANG);
  return status_;
}

void BackgroundProcess::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

void terminate_running_commands() {
  const std::scoped_lock lock(running_commands().mutex);
  // SIGTERM rather than SIGKILL, so that git can remove its lock files.
  for (const int pid : running_commands().pids) ::kill(-pid, SIGTERM);
}

}  // namespace perfsheriff::process
