#pragma once

#include <string>

#include "bot/commands/context.h"

namespace perfsheriff {

// Each returns its answer in Markdown, or throws an Error, whose words may hold code in backticks.
std::string handle_status(const CommandContext& command);
std::string handle_rerun(const CommandContext& command);
std::string handle_bisect(const CommandContext& command);
std::string handle_compare(const CommandContext& command);
std::string handle_profile(const CommandContext& command);
std::string handle_revert(const CommandContext& command);
std::string handle_verify(const CommandContext& command);
std::string handle_accept(const CommandContext& command);
std::string handle_noise(const CommandContext& command);
std::string handle_cc(const CommandContext& command);
std::string handle_cancel(const CommandContext& command);

}  // namespace perfsheriff
