diag_library(diag_inspect diag_common diag_text diag_gather)

# The built-in signatures are part of the library, parsed once by this program.
add_executable(digest_signatures signatures/main.cpp signatures/digest.cpp signatures/file.cpp
                                 signatures/literals.cpp)
target_link_libraries(digest_signatures PRIVATE diag_text)
file(GLOB signature_files CONFIGURE_DEPENDS ../signatures/*.toml)
add_custom_command(OUTPUT built_in_digest.cpp
                   COMMAND digest_signatures built_in_digest.cpp ${signature_files}
                   DEPENDS digest_signatures ${signature_files})
target_sources(diag_inspect PRIVATE built_in_digest.cpp)
set_source_files_properties(built_in_digest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
