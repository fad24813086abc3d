perfsheriff_library(core FAST formats/*.cpp base/json*.cpp APART base/log.cpp base/version.cpp)
target_link_libraries(core
  PUBLIC common_flags fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE spdlog::spdlog OpenSSL::Crypto PkgConfig::libgit2 pugixml::pugixml LibArchive::LibArchive
    PkgConfig::icu PkgConfig::sqlite3)
target_link_libraries(core_fast
  PRIVATE common_flags fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml PkgConfig::sqlite3)
set_property(SOURCE base/version.cpp
  PROPERTY COMPILE_DEFINITIONS PERFSHERIFF_VERSION="${PROJECT_VERSION}")
