# What `cmake --install` installs, and the packages that `cpack` makes of it.

include(GNUInstallDirs)

# Side by side, which is how they find each other.
install(TARGETS perfsheriff perfsheriff-runner perfsheriff-kernels)

# What an earlier `sudo cmake --install` wrote here is root's: others can remove it, but not write it.
install(CODE "file(GLOB old [[${PROJECT_BINARY_DIR}/generated/*]])
              file(REMOVE [[${PROJECT_BINARY_DIR}/install_manifest.txt]] \${old})")

# Installs what the program prints for these arguments.
function(perfsheriff_install_output name folder)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:perfsheriff>]] ${ARGN}
                                OUTPUT_FILE [[${file}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()

perfsheriff_install_output(perfsheriff.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
perfsheriff_install_output(perfsheriff ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  "completion bash")
perfsheriff_install_output(_perfsheriff ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions
  "completion zsh")

install(FILES README.md ARCHITECTURE.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES packaging/perfsheriff.service DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME perfsheriff-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The perfsheriff authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds, proves, bisects and reports performance regressions")
set(CPACK_PACKAGE_DESCRIPTION
  "perfsheriff measures each nightly build on pinned cores, proves that a change
is real, bisects it, explains it, and files one GitHub issue.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf | linux-tools-generic, python3-venv, slurm-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)
include(CPack)
