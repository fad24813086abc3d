#include "bot/store/spool.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "bot/store/orders.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff::spool {
namespace {

fs::path folder_in(const fs::path& state_dir) { return state_dir / "deliveries"; }

void put(const fs::path& state_dir, std::string_view extension, std::string_view text) {
  static std::atomic<unsigned> count = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  write_file(folder_in(state_dir) / fmt::format("{:020}-{}{}", now, ++count, extension), text);
}

void take(const fs::path& file, Store& store) {
  const std::string text = read_file(file);
  if (file.extension() == ".order") {
    Order order = decode<Order>(text, file.string());
    orders::add(store, order);
    return;
  }
  const std::size_t space = text.find(' ');
  inbox::add_once(store, {.kind = parse_name<Event::Kind>(text.substr(0, space)),
                          .subject = std::strtoll(text.c_str() + (space + 1), nullptr, 10)});
}

}  // namespace

void add(const fs::path& state_dir, const Order& order) { put(state_dir, ".order", encode(order)); }

void add(const fs::path& state_dir, const Event& event) {
  put(state_dir, ".event", fmt::format("{} {}", name_of(event.kind), event.subject));
}

void drain(const fs::path& state_dir, Store& store) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_in(state_dir), absent)) {
    const fs::path extension = entry.path().extension();
    if (extension == ".order" || extension == ".event") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  Transaction transaction(store);
  for (const fs::path& file : files) {
    try {
      take(file, store);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
      log::warning("a damaged delivery is left to the poll: {}", error.what());
    }
  }
  transaction.commit();
  for (const fs::path& file : files) fs::remove(file);
}

}  // namespace perfsheriff::spool
