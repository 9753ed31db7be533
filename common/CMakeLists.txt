configure_file(build_info.h.in ${PROJECT_BINARY_DIR}/generated/common/build_info.h)
# fmt and toml++ are compiled in from their headers: the plugin is loaded three times for each job,
# and loading shared libraries would be most of that cost. Sanitizers would instrument each copy of
# fmt, which slows their builds.
if(DIAG_SANITIZE)
  set(fmt_library fmt::fmt)
else()
  set(fmt_library fmt::fmt-header-only)
endif()
diag_library(diag_common ${fmt_library} nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(
  diag_common SYSTEM
  PUBLIC $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
