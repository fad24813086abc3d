// Copies history out of a repository on this machine that lacks some of its objects, as a partial
// clone without its origin does. git refuses to serve any commit that has such an object in its
// past, although a build reads only the commit's own files.
#pragma once

#include <filesystem>
#include <string>

namespace perfsheriff {

// Makes an empty bare repository that libgit2 can read. It may borrow the objects of another.
void lay_out_bare_repository(const std::filesystem::path& folder,
                             const std::filesystem::path& lender = {});

// Adds to `mirror` all that `source`, a .git folder, has of the commit's history, with its tags.
// The caller holds the mirror's lock. Does nothing if the source lacks the commit itself.
void salvage(const std::filesystem::path& source, const std::string& commit,
             const std::filesystem::path& mirror);

// Whether objects may be absent from it without its being damaged.
bool was_salvaged(const std::filesystem::path& mirror);

// Whether it was salvaged, and without some of the commit's own files.
bool lacks_files_of(const std::filesystem::path& mirror, const std::string& commit);

}  // namespace perfsheriff
