#include "tests/support/kernel_without.h"

#include <array>
#include <cerrno>
#include <future>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "core/base/error.h"

namespace perfsheriff {
namespace {

// For this thread, and for all that it starts.
void refuse_system_call(unsigned number, unsigned error) {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{steps.size(), steps.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    throw system_failure("install a seccomp filter");
  }
}

}  // namespace

void with_sandbox_at_best(sandbox::Mechanism best, const std::function<void()>& work) {
  std::async(std::launch::async, [&] {
    if (best != sandbox::Mechanism::Mounts) refuse_system_call(SYS_unshare, EPERM);
    if (best == sandbox::Mechanism::None) refuse_system_call(SYS_landlock_create_ruleset, ENOSYS);
    work();
  }).get();
}

}  // namespace perfsheriff
