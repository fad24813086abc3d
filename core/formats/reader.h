// What a reader is. To add a format, write one in readers/ and list it in formats.cpp.
#pragma once

#include <string_view>

#include "core/formats/collector.h"
#include "core/formats/document.h"
#include "core/formats/json_view.h"

namespace perfsheriff {

struct JsonReader {
  std::string_view format;
  bool (*recognises)(const JsonView& root);
  void (*read)(const JsonView& root, Collector& found);
};

// It reads what it knows in the text, which may be nothing, and passes over the rest.
struct TextReader {
  std::string_view format;
  void (*read)(const Document& document, Collector& found);
};

extern const JsonReader kNativeReader;
extern const JsonReader kGoogleBenchmarkReader;
extern const JsonReader kTorchBenchReader;

}  // namespace perfsheriff
