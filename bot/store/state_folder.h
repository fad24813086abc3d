#pragma once

#include <filesystem>

namespace perfsheriff {

std::filesystem::path store_file_in(const std::filesystem::path& state_dir);

// It often lies inside the project's checkout, so git is told to ignore it, unless the folder holds
// something else of the user's. A new or an existing one is closed to other accounts.
void make_state_folder(const std::filesystem::path& state_dir);

}  // namespace perfsheriff
