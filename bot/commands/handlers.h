// One handler for each "/perf" verb but help. A handler returns its reply in Markdown. It may throw
// Waiting (see context.h), or an Error whose message can quote code in backticks.
//
// To add a command, add its Verb in syntax.h, its usage in syntax.cpp, its handler here, and an
// entry to kHandlers in requests.cpp.
#pragma once

#include <string>

#include "bot/commands/context.h"

namespace perfsheriff {

// In measuring_handlers.cpp.
std::string handle_rerun(const CommandContext& command);
std::string handle_compare(const CommandContext& command);
std::string handle_bisect(const CommandContext& command);
std::string handle_verify(const CommandContext& command);
std::string handle_profile(const CommandContext& command);
std::string handle_revert(const CommandContext& command);

// In triage_handlers.cpp.
std::string handle_accept(const CommandContext& command);
std::string handle_noise(const CommandContext& command);
std::string handle_blame(const CommandContext& command);
std::string handle_duplicate(const CommandContext& command);
std::string handle_cc(const CommandContext& command);
std::string handle_status(const CommandContext& command);
std::string handle_cancel(const CommandContext& command);

}  // namespace perfsheriff
