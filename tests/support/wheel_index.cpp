#include "tests/support/wheel_index.h"

#include <mutex>
#include <thread>

#include <httplib.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/process/process.h"
#include "tests/support/fake_github_actions.h"

namespace perfsheriff {
namespace {

constexpr const char* kJson = "application/vnd.pypi.simple.v1+json";

std::string stem_of(const Wheel& wheel) {
  return replace_all(wheel.name, "-", "_") + "-" + wheel.version;
}

std::string metadata_of(const Wheel& wheel) {
  std::string metadata =
      fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", wheel.name, wheel.version);
  for (const std::string& need : wheel.needs) metadata += "Requires-Dist: " + need + "\n";
  return metadata;
}

std::string content_of(const Wheel& wheel) {
  std::map<std::string, std::string> files = wheel.files;
  const std::string info = stem_of(wheel) + ".dist-info/";
  files[info + "METADATA"] = metadata_of(wheel);
  files[info + "WHEEL"] =
      fmt::format("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {}\n", wheel.tags);
  std::string& record = files[info + "RECORD"];
  for (const auto& [path, text] : files) record += path + ",,\n";
  return fake_github::zip_of(files);
}

}  // namespace

struct WheelIndex::Server {
  void answer(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex);
    const std::vector<std::string_view> login = split(options.credentials, ':');
    if (login.size() == 2 &&
        request.get_header_value("Authorization") !=
            httplib::make_basic_authentication_header(std::string(login[0]), std::string(login[1]))
                .second) {
      response.status = 401;
      return;
    }
    const bool json =
        options.json && request.get_header_value("Accept").find(kJson) != std::string::npos;
    std::vector<std::string> links;
    for (const auto& [file, wheel] : wheels) {
      if (request.path == "/files/" + file) {
        ++downloads;
        response.set_content(content_of(wheel), "application/octet-stream");
        return;
      }
      if (options.metadata && request.path == "/files/" + file + ".metadata") {
        response.set_content(metadata_of(wheel), "application/octet-stream");
        return;
      }
      if (request.path != "/simple/" + wheel.name + "/") continue;
      const std::string link = "../../files/" + replace_all(file, "+", "%2B");
      links.push_back(
          json ? fmt::format(R"({{"filename": "{}", "url": "{}", "hashes": {{}}, "yanked": {},
                                "core-metadata": {}}})",
                             file, link, wheel.yanked, options.metadata)
               : fmt::format(R"(<a href="{}"{}{}>{}</a>)", link,
                             options.metadata ? R"( data-core-metadata="true")" : "",
                             wheel.yanked ? R"( data-yanked="")" : "", file));
    }
    if (links.empty()) {
      response.status = 404;
    } else if (json) {
      response.set_content(
          fmt::format(R"({{"meta": {{"api-version": "1.0"}}, "name": "{}", "files": [{}]}})",
                      split(request.path, '/').at(2), join(links, ", ")),
          kJson);
    } else {
      response.set_content("<!DOCTYPE html><html><body>" + join(links, "<br>\n") + "</body></html>",
                           "text/html");
    }
  }

  Options options;
  httplib::Server http;
  int port = 0;
  std::thread thread;

  std::mutex mutex;
  std::map<std::string, Wheel> wheels;  // By their files' names.
  int downloads = 0;
};

WheelIndex::WheelIndex() : WheelIndex(Options{}) {}

WheelIndex::WheelIndex(Options options) : server_(std::make_unique<Server>()) {
  Server& server = *server_;
  server.options = std::move(options);
  server.http.Get(".*", [&server](const httplib::Request& request, httplib::Response& response) {
    response.status = 200;
    server.answer(request, response);
  });
  // By default it shares its port, which tests that run side by side must not.
  server.http.set_socket_options([](auto) {});
  server.port = server.http.bind_to_any_port("127.0.0.1");
  if (server.port < 0) throw give_up("the index cannot listen");
  server.thread = std::thread([&server] { server.http.listen_after_bind(); });
  while (!server.http.is_running()) std::this_thread::yield();
}

WheelIndex::~WheelIndex() {
  server_->http.stop();
  server_->thread.join();
}

std::string WheelIndex::url() const {
  return fmt::format("http://127.0.0.1:{}/simple", server_->port);
}

void WheelIndex::publish(const Wheel& wheel) {
  const std::scoped_lock lock(server_->mutex);
  server_->wheels[fmt::format("{}-{}.whl", stem_of(wheel), wheel.tags)] = wheel;
}

void WheelIndex::drop(const std::string& name, const std::string& version) {
  const std::scoped_lock lock(server_->mutex);
  std::erase_if(server_->wheels, [&](const auto& entry) {
    return entry.second.name == name && entry.second.version == version;
  });
}

int WheelIndex::downloads() const {
  const std::scoped_lock lock(server_->mutex);
  return server_->downloads;
}

bool can_make_venv() {
  return process::find_program("python3") &&
         process::capture({.arguments = {"python3", "-c", "import ensurepip, venv"}}).status == 0;
}

}  // namespace perfsheriff
