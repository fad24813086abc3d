// The JSON fields of the runner's structs. The names are stored on disk or read by the bot.
#include "core/base/json_fields.h"
#include "runner/doctor.h"
#include "runner/job.h"
#include "runner/workspace/build_cache.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS_ELSEWHERE(BuildOutcome)
PERFSHERIFF_FIELDS_ELSEWHERE(Run)
PERFSHERIFF_FIELDS_ELSEWHERE(Machine)

namespace runner {

PERFSHERIFF_FIELDS(JournalEntry, build, run)
PERFSHERIFF_FIELDS(BuildRecord, key, user, commit, family, finished, size, tools, batch, made_at,
                   made_in)

PERFSHERIFF_FIELDS(HostSetting, kind, target, value)
PERFSHERIFF_FIELDS(SavedSettings, before)
PERFSHERIFF_FIELDS(TuningStep, change, failure)
PERFSHERIFF_FIELDS_EXCEPT(HostFinding, (tuning), check, status, detail, remedy)
PERFSHERIFF_FIELDS(MeasuredNoise, samples, typical_pct, worst_pct)
PERFSHERIFF_FIELDS_EXCEPT(DoctorRequest, (action), machine, findings)
PERFSHERIFF_FIELDS(DoctorReport, machine, fit, cpus, fingerprint, changes, checks, noise)

}  // namespace runner

PERFSHERIFF_CODEC(runner::JournalEntry)
PERFSHERIFF_CODEC(runner::BuildRecord)
PERFSHERIFF_CODEC(runner::SavedSettings)
PERFSHERIFF_CODEC(runner::DoctorRequest)
PERFSHERIFF_CODEC(runner::DoctorReport)

}  // namespace perfsheriff
