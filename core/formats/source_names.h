// Finds the names of the source files that went into a build, in the files that the build leaves.
//
// These are file names without directories, since dependency files give paths from a directory that
// they do not record. The names only guide a bisection (bot/tasks/bisect/priors.h), so extra ones
// do no harm, and damaged input gives what can be read and no error.
#pragma once

#include <istream>
#include <set>
#include <string>
#include <string_view>

namespace perfsheriff::formats {

using SourceNames = std::set<std::string, std::less<>>;

// Make's rules, as GCC, Clang, nvcc and rustc write them.
void add_names_from_depfile(std::string_view text, SourceNames& names);
// The file .ninja_deps, into which Ninja moves those rules.
void add_names_from_ninja_log(std::string_view bytes, SourceNames& names);
// The uncompressed DWARF line tables of a 64-bit ELF program or shared library. Reads only the
// first bytes of any other file.
void add_names_from_debug_info(std::istream& file, SourceNames& names);

}  // namespace perfsheriff::formats
