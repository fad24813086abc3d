// The processes below this one.
//
// A process group is not a tree: a child leaves it with `setsid`. A cgroup is, but most users may
// not make one. A process that adopts orphans needs no privilege and loses none of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

// From now on, a descendant whose parent ends becomes our child.
void adopt_orphans();

std::vector<int> descendants();
// Kills and reaps them all. Only for a program that runs one child at a time.
void end_descendants();
// Kills the processes that were started with this "NAME=value", whoever their parent is now.
void end_processes_with(std::string_view variable);

struct Scheduling {
  Duration ran{0};
  Duration waited{0};  // Ready to run, while its core ran something else.
};

// Of one thread. A process's id stands for its first thread.
std::optional<Scheduling> scheduling_of(int thread);
std::vector<int> threads_of(int pid);

// Resident bytes that no file backs. Quick, but pages shared since a `fork` count in each process.
std::uint64_t anonymous_memory(int pid);
// Resident bytes, with each shared page divided among its users. Slow for a large process.
std::uint64_t proportional_memory(int pid);

}  // namespace perfsheriff
