#pragma once

#include <string>

#include "bot/commands/context.h"

namespace perfsheriff {

// Each returns its answer in Markdown, or throws an Error, whose words may hold code in backticks.
std::string do_status(const Errand& errand);
std::string do_rerun(const Errand& errand);
std::string do_bisect(const Errand& errand);
std::string do_compare(const Errand& errand);
std::string do_profile(const Errand& errand);
std::string do_revert(const Errand& errand);
std::string do_verify(const Errand& errand);
std::string do_accept(const Errand& errand);
std::string do_noise(const Errand& errand);
std::string do_cc(const Errand& errand);
std::string do_cancel(const Errand& errand);

}  // namespace perfsheriff
