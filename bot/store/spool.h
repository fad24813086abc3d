// The way in for webhooks. SQLite has one writer at a time, and a night is stored in one long
// write. So a delivery is first put in a file of its own, which waits for nobody and survives a
// crash, and the next step moves it into the store.
#pragma once

#include <filesystem>

#include "bot/domain/order.h"
#include "bot/store/inbox.h"

namespace perfsheriff::spool {

// Safe to call from any thread.
void add(const std::filesystem::path& state_dir, const Order& order);
// Only its kind and its subject are kept.
void add(const std::filesystem::path& state_dir, const Event& event);

// Moves all that is waiting, oldest first. After a crash some may be moved twice, which is
// harmless.
void drain(const std::filesystem::path& state_dir, Store& store);

}  // namespace perfsheriff::spool
