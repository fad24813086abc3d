// Linked into every program of a sanitized build. Reports go to files, since a test may never read
// what a daemon or a runner prints, and may even expect it to fail.

extern "C" {

const char* __asan_default_options() {
  return "log_path='" PERFSHERIFF_REPORTS "':check_initialization_order=1";
}

const char* __ubsan_default_options() {
  return "log_path='" PERFSHERIFF_REPORTS "':print_stacktrace=1";
}

// The locks and barriers of OpenMP's and the system's libraries are invisible to it.
const char* __tsan_default_options() {
  return "log_path='" PERFSHERIFF_REPORTS "':ignore_noninstrumented_modules=1";
}
}
