#include "bot/store/marks.h"

namespace perfsheriff::marks {

void set(Store& store, Mark::Name name, const Mark& mark) {
  store.write("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", {name, mark.time, mark.text});
}

std::optional<Mark> find(Store& store, Mark::Name name) {
  return store.one("SELECT time, text FROM marks WHERE name = ?", {name},
                   [](Row& row) { return Mark{row.time(), row.text()}; });
}

}  // namespace perfsheriff::marks
