// A package index on the loopback interface, with real wheels that real pip installs:
//
//   WheelIndex index;
//   index.publish({"demo", "1.0.dev20240425", {{"demo/__init__.py", "TIME = 10"}}});
//   box.configure("nightly: {source: pip, packages: [demo], index_url: " + index.url() + "}");
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace perfsheriff {

struct Wheel {
  std::string name;
  std::string version;
  std::map<std::string, std::string> files;  // By their paths in site-packages.
  std::vector<std::string> needs;            // As "helper==1.0".
  std::string tags = "py3-none-any";
  bool yanked = false;
};

class WheelIndex {
 public:
  struct Options {
    bool json = false;        // PEP 691, for a client that asks for it.
    std::string credentials;  // "USER:PASSWORD", which every request then needs.
    bool metadata = false;    // Whether each wheel's METADATA is served beside it (PEP 658).
  };

  WheelIndex();
  explicit WheelIndex(Options options);
  ~WheelIndex();

  // With no credentials.
  std::string url() const;
  // It replaces one of the same name, version and tags.
  void publish(const Wheel& wheel);
  void drop(const std::string& name, const std::string& version);
  // How often wheels have been fetched.
  int downloads() const;

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

// Whether python3 can make a virtual environment with pip in it.
bool can_make_venv();

}  // namespace perfsheriff
