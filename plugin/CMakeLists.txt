diag_library(diag_plugin diag_common ${CMAKE_DL_LIBS})

# Slurm's symbols come from the program that loads it.
add_library(spank_diag MODULE spank/client.cpp spank/entry.cpp spank/step.cpp)
target_link_libraries(spank_diag PRIVATE diag_plugin slurm_headers)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/spank/exports.map)
set_target_properties(spank_diag PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
# nodelete: a thread that is stuck in the kernel is abandoned, and must not lose its code.
target_link_options(spank_diag PRIVATE LINKER:--version-script=${exports},-z,nodelete)
# sbatch loads it in the user's environment, where LD_LIBRARY_PATH may lead to an older C++ library.
# Each further library would also be loaded three times for every job.
if(NOT DIAG_SANITIZE)
  target_link_options(spank_diag PRIVATE -static-libstdc++ -static-libgcc)
endif()

configure_file(spank/plugstack.conf.in plugstack.conf)
install(TARGETS spank_diag LIBRARY DESTINATION ${DIAG_PLUGIN_DIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/plugstack.conf DESTINATION ${DIAG_DATA_DIR})
