// The job's variables fill in what the configuration leaves out.
#pragma once

#include <filesystem>

#include "bot/actions/job.h"
#include "bot/config/config.h"

namespace perfsheriff::actions {

// For any subcommand. If a job has checked the file out, the project and the testbeds are filled
// in.
Config load_in_any_job(const std::filesystem::path& file);
// Also with the tracker and the run's address, and with the checkout replaced by its origin where
// that knows more. It asks the origin whether it is there.
Config load_event_config(const std::filesystem::path& file, const Job& job);

// Throws bad input if the project is a shallow clone, in which ancestry cannot be told.
void require_whole_history(const Config& config);

}  // namespace perfsheriff::actions
