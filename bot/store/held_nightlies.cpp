#include "bot/store/held_nightlies.h"

#include "bot/domain/owner.h"

namespace perfsheriff {

void hold_nightlies(Store& store, bool held) {
  store.write("UPDATE tasks SET paused = ? WHERE owner_kind = ? AND state = 'active'",
              {held, Owner::Kind::Nightly});
}

}  // namespace perfsheriff
