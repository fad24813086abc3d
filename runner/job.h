#pragma once

#include "core/model/job_folder.h"

namespace perfsheriff {

// Does the job in the folder, or what is left of it, and writes its result. Returns the program's
// exit status. Call it from `main`: it forks, and ends every child of this process.
int run_job(const JobFolder& folder);

}  // namespace perfsheriff
