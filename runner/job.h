#pragma once

#include "core/model/job_folder.h"

namespace perfsheriff {

// Runs the job in the directory, or what is left of it, and writes its result. Returns the
// program's exit status. Call it only from main(): it forks, and kills every child of this process.
int run_job(const JobFolder& folder);

}  // namespace perfsheriff
