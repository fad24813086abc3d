#include "bot/store/versions.h"

namespace perfsheriff::versions {

std::vector<PlacedVersion> all(Store& store) {
  return store.all("SELECT version, position FROM versions ORDER BY position, rowid", {},
                   [](Row& row) { return PlacedVersion{row.text(), row.integer()}; });
}

void add(Store& store, const PlacedVersion& placed) {
  store.write("INSERT INTO versions (version, position) VALUES (?, ?)",
              {placed.version, placed.position});
}

}  // namespace perfsheriff::versions
