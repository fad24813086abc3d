# Defines the target `httplib`, for the daemon's HTTP server and the tests' fake servers.
#
# Before 0.43.2, cpp-httplib lets chunked bodies exceed its payload limit, so Debian 12's version
# must not face a network. In order of preference, this uses: an installed version that is new
# enough; the pinned header from conda-forge; the same header from upstream; or the old installed
# version, with which the daemon listens on loopback only.

set(httplib_version 0.43.2)
set(httplib_sha256 659313d571e952d63ad57a406868df7321fe0668593c43fc601427391a82bd78)
set(httplib_folder ${PROJECT_BINARY_DIR}/httplib)
set(httplib_header ${httplib_folder}/httplib.h)

# Keeps `candidate` as our header if it has the pinned hash.
function(httplib_accept candidate)
  if(EXISTS ${candidate})
    file(SHA256 ${candidate} found)
    if(found STREQUAL httplib_sha256)
      file(MAKE_DIRECTORY ${httplib_folder})
      file(COPY_FILE ${candidate} ${httplib_header})
    endif()
  endif()
endfunction()

function(httplib_fetch)
  set(scratch ${PROJECT_BINARY_DIR}/httplib-download)
  find_program(CONDA NAMES micromamba mamba conda)
  if(CONDA)
    message(STATUS "Fetching cpp-httplib ${httplib_version} with ${CONDA}")
    execute_process(
      COMMAND ${CONDA} create --yes --quiet --no-deps --prefix ${scratch} --override-channels
              --channel conda-forge cpp-httplib=${httplib_version}
      OUTPUT_QUIET ERROR_QUIET TIMEOUT 300)
    httplib_accept(${scratch}/include/httplib.h)
  endif()
  if(NOT EXISTS ${httplib_header})
    message(STATUS "Fetching cpp-httplib ${httplib_version} from upstream")
    file(DOWNLOAD
      https://raw.githubusercontent.com/yhirose/cpp-httplib/v${httplib_version}/httplib.h
      ${scratch}/httplib.h TLS_VERIFY ON TIMEOUT 60 STATUS ignored)
    httplib_accept(${scratch}/httplib.h)
  endif()
  file(REMOVE_RECURSE ${scratch})
endfunction()

pkg_check_modules(installed_httplib QUIET IMPORTED_TARGET cpp-httplib)
add_library(httplib INTERFACE)
target_link_libraries(httplib INTERFACE OpenSSL::SSL OpenSSL::Crypto Threads::Threads)

if(installed_httplib_VERSION VERSION_GREATER_EQUAL httplib_version)
  target_link_libraries(httplib INTERFACE PkgConfig::installed_httplib)
  return()
endif()

if(NOT EXISTS ${httplib_header})
  httplib_fetch()
endif()

if(EXISTS ${httplib_header})
  target_include_directories(httplib SYSTEM INTERFACE ${httplib_folder})
  target_compile_definitions(httplib INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT)
elseif(installed_httplib_FOUND)
  message(WARNING "cpp-httplib ${httplib_version} could not be fetched. With the installed "
                  "${installed_httplib_VERSION}, perfsheriff will listen on loopback only.")
  target_link_libraries(httplib INTERFACE PkgConfig::installed_httplib)
  target_compile_definitions(httplib INTERFACE PERFSHERIFF_OLD_HTTPLIB)
else()
  message(FATAL_ERROR "cpp-httplib is not installed and could not be fetched. Install "
                      "libcpp-httplib-dev, or put httplib.h ${httplib_version} in ${httplib_folder}.")
endif()
