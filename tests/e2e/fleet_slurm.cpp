#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/e2e/fleet.h"
#include "tests/e2e/reserved_port.h"

namespace perfsheriff {
namespace {

constexpr const char* kConfiguration = R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
KillWait=2
MinJobAge=3600
ReturnToService=2
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 {hardware} Gres=gpu:2
PartitionName=main Nodes=n1 Default=YES State=UP
PartitionName=short Nodes=n1 MaxTime=5 State=UP
PartitionName=urgent Nodes=n1 PriorityTier=5 State=UP
)";

std::optional<fs::path> find_daemon(std::string_view name) {
  return process::find_program(
      name, "/usr/sbin:/usr/local/sbin:" + process::current_environment()["PATH"]);
}

// "CPUs=2 Boards=1 …", as slurmd finds this machine.
std::string hardware() {
  const std::string said = process::capture({.arguments = {*find_daemon("slurmd"), "-C"}}).out;
  const std::size_t start = said.find("CPUs=");
  return said.substr(start, said.find(" RealMemory") - start);
}

std::size_t lines_in(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

}  // namespace

bool SlurmCluster::is_installed() {
  return process::find_program("sbatch") && find_daemon("munged") && find_daemon("slurmctld") &&
         find_daemon("slurmd");
}

SlurmCluster::SlurmCluster(Sandbox& box) : directory_(box.scratch / "cluster") {
  for (const char* name : {"state", "spool"}) fs::create_directories(directory_ / name);
  std::string key;
  for (std::random_device random; key.size() < 64;) key += std::to_string(random());
  write_file(directory_ / "munge.key", key);
  fs::permissions(directory_ / "munge.key", fs::perms::owner_read);
  write_file(directory_ / "gres.conf", "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n");
  const ReservedPort controller;
  const ReservedPort node;
  write_file(directory_ / "slurm.conf",
             fmt::format(fmt::runtime(kConfiguration), fmt::arg("folder", directory_.string()),
                         fmt::arg("controller_port", controller.number()),
                         fmt::arg("node_port", node.number()), fmt::arg("hardware", hardware()),
                         fmt::arg("user", ::getpwuid(::geteuid())->pw_name)));
  box.environment["SLURM_CONF"] = directory_ / "slurm.conf";

  const std::string munge = directory_ / "munge";
  start({"munged", "--foreground", "--force", "--socket=" + munge + ".socket",
         "--key-file=" + munge + ".key", "--pid-file=" + munge + ".pid",
         "--seed-file=" + munge + ".seed", "--origin=127.0.0.1"});
  eventually([&] { return fs::exists(munge + ".pid"); });
  start({"slurmctld", "-D", "-c"});
  start({"slurmd", "-D", "-N", "n1"});
  if (!eventually([&] { return ask({"sinfo", "-h", "-p", "main", "-o", "%T"}) == "idle\n"; })) {
    throw give_up("Slurm does not start:\n{}{}", daemons_[1]->log(), daemons_[2]->log());
  }
}

SlurmCluster::~SlurmCluster() {
  ask({"scancel", "--me"});
  eventually([&] { return alive() == 0; });
  while (!daemons_.empty()) daemons_.pop_back();
}

void SlurmCluster::start(std::vector<std::string> arguments) {
  const fs::path log = directory_ / (arguments[0] + ".log");
  arguments[0] = *find_daemon(arguments[0]);
  const process::Command command{.arguments = std::move(arguments),
                                 .directory = directory_,
                                 .environment = {{"SLURM_CONF", directory_ / "slurm.conf"}}};
  daemons_.push_back(std::make_unique<Running>(command, log));
}

std::string SlurmCluster::ask(std::vector<std::string> arguments) const {
  return process::capture({.arguments = std::move(arguments),
                           .environment = {{"SLURM_CONF", directory_ / "slurm.conf"}}})
      .out;
}

std::size_t SlurmCluster::submitted() { return lines_in(ask({"squeue", "-h", "-t", "all"})); }

std::size_t SlurmCluster::alive() { return lines_in(ask({"squeue", "-h"})); }

// The node is declared down, and its processes are not asked first.
void SlurmCluster::lose_machine() {
  ask({"scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=lost"});
  ask({"scontrol", "update", "NodeName=n1", "State=RESUME"});
}

}  // namespace perfsheriff
