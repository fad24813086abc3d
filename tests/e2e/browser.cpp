#include "tests/e2e/browser.h"

#include "core/base/error.h"

namespace perfsheriff {

bool Browser::is_installed() {
  return process::capture({.arguments = {"bash", "-c", "command -v chromedriver"}}).status == 0;
}

Browser::Browser(const fs::path& directory)
    : driver_({.arguments = {"chromedriver", fmt::format("--port={}", port_.number())},
               .environment = {{"HOME", directory.string()}}},
              directory / "chromedriver.log"),
      client_(port_.number()) {
  if (!eventually(
          [&] { return driver_.log().find("started successfully") != std::string::npos; })) {
    throw give_up("chromedriver did not start: {}", driver_.log());
  }
  const std::vector<std::string> arguments{
      "--headless=new",
      "--no-sandbox",  // It would need rights that a container lacks.
      "--disable-gpu",
      "--disable-dev-shm-usage",
      "--window-size=1280,900",
      "--user-data-dir=" + (directory / "profile").string(),
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--no-first-run",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"};
  Json wanted;
  wanted["goog:chromeOptions"]["args"] = arguments;
  wanted["goog:loggingPrefs"]["browser"] = "SEVERE";
  const Json made = call("", {{"capabilities", {{"alwaysMatch", wanted}}}});
  session_ += '/' + made.at("sessionId").get<std::string>();
}

Browser::~Browser() {
  try {
    client_.send("DELETE", session_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "the browser did not quit: %s\n", error.what());
  }
}

void Browser::open(const std::string& url) { call("/url", {{"url", url}}); }

void Browser::emulate_phone(int width) {
  const Json screen{{"width", width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", true}};
  call("/goog/cdp/execute", {{"cmd", "Emulation.setDeviceMetricsOverride"}, {"params", screen}});
}

void Browser::click(const std::string& selector) {
  call(element(selector) + "/click", Json::object());
}

void Browser::follow(const std::string& selector) {
  evaluate("window.left = true");
  click(selector);
  std::string failure;
  const auto has_arrived = [&] {
    try {
      return evaluate("!window.left && document.readyState") == "complete";
    } catch (const Error& error) {
      failure = error.what();  // The old page may go while the script runs in it.
      return false;
    }
  };
  if (!eventually(has_arrived)) throw give_up("{} leads to no page. {}", selector, failure);
}

void Browser::type(const std::string& selector, const std::string& keys) {
  call(element(selector) + "/value", {{"text", keys}});
}

Json Browser::evaluate(const std::string& expression) {
  return call("/execute/sync", {{"script", "return " + expression}, {"args", Json::array()}});
}

std::string Browser::text_of(const std::string& selector) {
  return evaluate(fmt::format("document.querySelector({}).innerText", dump_json(selector)));
}

std::vector<std::string> Browser::errors() {
  std::vector<std::string> messages;
  for (const Json& entry : call("/se/log", {{"type", "browser"}})) {
    messages.push_back(entry.at("message"));
  }
  return messages;
}

Json Browser::call(const std::string& path, const Json& arguments) {
  const github::HttpResponse response = client_.send("POST", session_ + path, dump_json(arguments),
                                                     {{"Content-Type", "application/json"}});
  if (response.status != 200) throw give_up("{} {}: {}", path, dump_json(arguments), response.body);
  return parse_json(response.body, "the driver's answer").at("value");
}

std::string Browser::element(const std::string& selector) {
  const Json found = call("/element", {{"using", "css selector"}, {"value", selector}});
  return "/element/" + found.front().get<std::string>();
}

}  // namespace perfsheriff
