#include "bot/tasks/tasks.h"
#include "core/base/error.h"

namespace perfsheriff {

std::optional<ProfileAnswer> advance_task(Desk& /*desk*/, const ProfileRequest& /*request*/) {
  throw bad_input("no suite has a `profile`");
}

}  // namespace perfsheriff
