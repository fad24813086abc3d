#include "bot/store/waivers.h"

#include "core/base/codec.h"

namespace perfsheriff::waivers {

void set(Store& store, std::int64_t pull_request, const Waiver& waiver) {
  store.write("INSERT OR REPLACE INTO waivers VALUES (?, ?)", {pull_request, encode(waiver)});
}

std::optional<Waiver> find(Store& store, std::int64_t pull_request) {
  return store.one("SELECT content FROM waivers WHERE pull_request = ?", {pull_request},
                   [](Row& row) { return decode<Waiver>(row.text()); });
}

}  // namespace perfsheriff::waivers
