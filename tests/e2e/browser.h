// Headless Chromium, driven through WebDriver. It can reach nothing but 127.0.0.1.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/base/json.h"
#include "tests/e2e/reserved_port.h"
#include "tests/support/sandbox.h"
#include "tests/support/web_client.h"

namespace perfsheriff {

class Browser {
 public:
  static bool is_installed();

  // It keeps its profile and its log in `directory`.
  explicit Browser(const std::filesystem::path& directory);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  // Each throws if the driver refuses, as when nothing matches a CSS selector.
  void open(const std::string& url);
  // Lays pages out as a phone of this width does, in CSS pixels.
  void emulate_phone(int width);
  void click(const std::string& selector);
  // Clicks, and waits for the page that this leads to.
  void follow(const std::string& selector);
  void type(const std::string& selector, const std::string& keys);
  // The value of a JavaScript expression.
  Json evaluate(const std::string& expression);
  std::string text_of(const std::string& selector);
  // What the console has shown as errors since the last call.
  std::vector<std::string> errors();

 private:
  Json call(const std::string& path, const Json& arguments);
  std::string element(const std::string& selector);

  // The driver's own choice is free for IPv6, but now and then taken for IPv4.
  ReservedPort port_;
  Running driver_;
  WebClient client_;
  std::string session_ = "/session";
};

}  // namespace perfsheriff
