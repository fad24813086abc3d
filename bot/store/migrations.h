#pragma once

#include <filesystem>

#include "bot/store/database.h"

namespace perfsheriff {

// The store's format version that this program writes.
int store_format_version();

// Brings the store up to that version. A newer store is refused untouched.
void migrate(Database& database, const std::filesystem::path& file);

}  // namespace perfsheriff
