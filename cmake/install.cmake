# What `cmake --install` and the packages hold, beyond the OpenSM plugin's library.

set(data_dir ${CMAKE_INSTALL_DATADIR}/ibfabric_exporter)
# systemd and udev look in lib/ even where libraries go to lib64/.
set(unit_dir lib/systemd/system)

configure_file(packaging/ibfabric_exporter.8.in ibfabric_exporter.8 @ONLY)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME exporter)
if(IBFABRIC_STATIC)
  install(TARGETS static_exporter)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/static/licenses TYPE DOC)
else()
  install(TARGETS ibfabric_exporter)
endif()
install(FILES ${PROJECT_BINARY_DIR}/ibfabric_exporter.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(DIRECTORY config/ dashboards/grafana DESTINATION ${data_dir})
install(PROGRAMS packaging/slurm/ibfabric-drain DESTINATION ${data_dir}/slurm)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY packaging/systemd/ DESTINATION ${unit_dir})
install(FILES packaging/60-ibfabric_exporter.rules DESTINATION lib/udev/rules.d)
install(FILES packaging/ibfabric_exporter.sysusers
  DESTINATION lib/sysusers.d RENAME ibfabric_exporter.conf)

# The files that the units read. Only a package manager installs them, as it keeps local edits.
foreach(name fabric.yaml host.yaml)
  install(FILES config/exporter.yaml DESTINATION /etc/ibfabric_exporter RENAME ${name}
    COMPONENT settings EXCLUDE_FROM_ALL)
endforeach()

install(PROGRAMS packaging/install DESTINATION . COMPONENT tarball EXCLUDE_FROM_ALL)
install(FILES packaging/maintainer-scripts/postinst DESTINATION libexec
  COMPONENT tarball EXCLUDE_FROM_ALL)

# These serve the dump source too, so they do not depend on the plugin being built.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME opensm-host)
install(PROGRAMS packaging/opensm/ibfabric-opensm-dump TYPE BIN)
install(FILES packaging/opensm/ibfabric-opensm-dump.service
              packaging/opensm/ibfabric-opensm-dump.timer DESTINATION ${unit_dir})
install(FILES packaging/opensm/ibfabric_opensm.tmpfiles
  DESTINATION lib/tmpfiles.d RENAME ibfabric_opensm.conf)
# For sites whose OpenSM is not the one that the packaged plugin was built for.
install(DIRECTORY opensm-plugin DESTINATION ${data_dir} FILES_MATCHING PATTERN *.c PATTERN *.h)
