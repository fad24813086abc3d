// A kernel that lacks some means of sandboxing, as a container or an old machine does.
#pragma once

#include <functional>

#include "core/process/sandbox.h"

namespace perfsheriff {

// Runs `work` in a thread whose programs are refused every mechanism that is better than `best`.
void with_sandbox_at_best(sandbox::Mechanism best, const std::function<void()>& work);

}  // namespace perfsheriff
