# The two Debian packages: ibfabric-exporter and ibfabric-exporter-opensm.

set(scripts ${PROJECT_SOURCE_DIR}/packaging/maintainer-scripts)
set(exporter_summary "Prometheus exporter for InfiniBand fabrics")
set(exporter_description "Reads the counters, links and topology of a whole subnet, or of one
host's adapters. Installing it starts nothing.")
set(plugin_summary "OpenSM plugin for ibfabric_exporter")
set(plugin_description "Hands the readings of OpenSM's performance manager to the exporter.
It loads only into the OpenSM version that it was built for.")

set(CPACK_PACKAGE_NAME ibfabric-exporter)
set(CPACK_PACKAGE_VENDOR "The ibfabric_exporter authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_COMPONENTS_ALL exporter settings opensm-host opensm-plugin)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME ibfabric-exporter)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "${exporter_summary}\n${exporter_description}")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA
  ${scripts}/postinst ${scripts}/prerm ${PROJECT_SOURCE_DIR}/packaging/conffiles)
set(CPACK_DEBIAN_PLUGIN_PACKAGE_NAME ibfabric-exporter-opensm)
set(CPACK_DEBIAN_PLUGIN_DESCRIPTION "${plugin_summary}\n${plugin_description}")
set(CPACK_DEBIAN_PLUGIN_PACKAGE_SHLIBDEPS ON)
# Not a dependency: installing Debian's opensm starts a subnet manager.
set(CPACK_DEBIAN_PLUGIN_PACKAGE_ENHANCES opensm)
set(CPACK_DEBIAN_PLUGIN_PACKAGE_DEPENDS "ibfabric-exporter (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PLUGIN_PACKAGE_CONTROL_EXTRA ${scripts}/opensm/postinst)

include(CPack)
cpack_add_component(exporter GROUP main)
cpack_add_component(settings GROUP main)
cpack_add_component(opensm-host GROUP plugin)
cpack_add_component(opensm-plugin GROUP plugin)
