#pragma once

#include <filesystem>
#include <string>

namespace perfsheriff {

void init_bare_repository(const std::filesystem::path& folder,
                             const std::filesystem::path& alternate = {});

void salvage_commit(const std::filesystem::path& source, const std::string& commit,
             const std::filesystem::path& mirror);

// Whether the mirror was filled from a local repository that lacks some objects, such as a partial
// clone without its origin. Missing objects are then expected, and do not mean that it is corrupt.
bool was_salvaged(const std::filesystem::path& mirror);

// Whether the mirror was salvaged and lacks some of this commit's own files.
bool lacks_files_of(const std::filesystem::path& mirror, const std::string& commit);

}  // namespace perfsheriff
