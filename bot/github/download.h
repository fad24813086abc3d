// GET of any URL, such as a package index or the store that GitHub redirects to. Redirects are
// followed by hand, so that credentials stay with the origin that they are for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace perfsheriff::github {

struct Fetch {
  std::string url;          // Its "USER:PASSWORD@" is sent to its own origin, and to no other.
  std::uint64_t limit = 0;  // In bytes. More is bad input.
  std::map<std::string, std::string> headers;  // Such as Accept. Every origin gets them.
};

struct Page {
  bool found = true;  // False after a 404 or a 410.
  std::string url;    // Where the redirects ended, without credentials: the base of its links.
  std::string content_type;
  std::string body;
};

// Both throw "try again" if the fault may be the server's, and bad input if it refuses.
Page get(const Fetch& fetch);
// The file appears whole or not at all. False after a 404 or a 410.
bool download(const Fetch& fetch, const std::filesystem::path& file);

}  // namespace perfsheriff::github
