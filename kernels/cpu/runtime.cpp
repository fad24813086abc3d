#include "kernels/cpu/runtime.h"

#include <cerrno>
#include <string>

#include <sys/mman.h>

namespace perfsheriff::kernels::cpu {

std::shared_ptr<void> map_pages(std::size_t bytes, Pages pages) {
  constexpr std::size_t kHugePage = 2 << 20;
  // Room to round both ends to a huge page.
  const std::size_t length = bytes + 2 * kHugePage;
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    const std::string cause = std::strerror(errno);
    throw Error(Error::Kind::failed, "cannot map " + std::to_string(bytes) + " bytes: " + cause);
  }
  if (pages == Pages::huge) madvise(mapping, length, MADV_HUGEPAGE);
  void* start = mapping;
  std::size_t room = length;
  return {std::align(kHugePage, bytes, start, room), [=](void*) { munmap(mapping, length); }};
}

}  // namespace perfsheriff::kernels::cpu
