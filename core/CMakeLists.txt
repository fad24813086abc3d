perfsheriff_sources(sources)
perfsheriff_optimize(formats/*.cpp base/json*.cpp)

add_library(core STATIC ${sources})
target_link_libraries(core
  PUBLIC house_flags fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE spdlog::spdlog OpenSSL::Crypto PkgConfig::libgit2 pugixml::pugixml LibArchive::LibArchive)
target_precompile_headers(core PRIVATE ${PERFSHERIFF_COMMON_HEADERS})
set_property(SOURCE base/version.cpp
  PROPERTY COMPILE_DEFINITIONS PERFSHERIFF_VERSION="${PROJECT_VERSION}")
