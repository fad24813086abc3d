#include "bot/store/troubles.h"

#include <fmt/core.h>

#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::troubles {

// They are marks named "trouble KIND SUBJECT".
void record(Store& store, const Trouble& trouble, Id subject) {
  log::warning("{}", trouble.text);
  store.write("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)",
              {fmt::format("trouble {} {}", name_of(trouble.kind), subject), trouble.time,
               redact(trouble.text)});
}

std::vector<Trouble> since(Store& store, Time time) {
  return store.all(
      "SELECT name, time, text FROM marks WHERE name GLOB 'trouble *' AND time >= ?"
      " ORDER BY time DESC",
      {time}, [](Row& row) {
        const std::string name = row.text();
        return Trouble{parse_name<Trouble::Kind>(split(name, ' ').at(1)), row.time(), row.text()};
      });
}

}  // namespace perfsheriff::troubles
