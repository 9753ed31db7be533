diag_library(diag_text diag_common PkgConfig::TEXT)
