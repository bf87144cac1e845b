# Packs what scripts/package has staged. The scriptlets are in rpm's own Lua, so the package
# requires nothing, not even a shell.

%define _build_id_links none
%define _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%define __os_install_post %{nil}

Name: ibfabric-exporter
Version: %{release_version}
Release: 1
Summary: Prometheus exporter for InfiniBand fabrics
License: Apache-2.0
AutoReqProv: no

%description
Reads the counters, links and topology of a whole subnet, or of one host's adapters.
Installing it starts nothing.

%package opensm
Summary: Files for ibfabric_exporter on OpenSM's host
Requires: %{name} = %{version}
AutoReqProv: no

%description opensm
The dump timer, and the folder for the plugin's table. The plugin itself must be compiled against
the OpenSM that runs; its source is in /usr/share/ibfabric_exporter.

%install
cp -a "%{stage}/." "%{buildroot}"

%posttrans -p <lua>
if posix.access("/bin/sh", "x") then os.execute([==[
%include %{scripts}/postinst
]==]) end

%preun -p <lua>
if posix.access("/bin/sh", "x") then os.execute(string.format("set -- %d\n", arg[2]) .. [==[
%include %{scripts}/prerm
]==]) end

%posttrans opensm -p <lua>
if posix.access("/bin/sh", "x") then os.execute([==[
%include %{scripts}/opensm/postinst
]==]) end

%files
%dir /etc/ibfabric_exporter
%config(noreplace) /etc/ibfabric_exporter/*.yaml
/usr/bin/ibfabric_exporter
/usr/lib/systemd/system/ibfabric-exporter-*
/usr/lib/sysusers.d/*
/usr/lib/udev/rules.d/*
/usr/share/ibfabric_exporter
%exclude /usr/share/ibfabric_exporter/opensm-plugin
/usr/share/doc/ibfabric_exporter
/usr/share/man/man8/*

%files opensm
/usr/bin/ibfabric-opensm-dump
/usr/lib/systemd/system/ibfabric-opensm-dump.*
/usr/lib/tmpfiles.d/*
/usr/share/ibfabric_exporter/opensm-plugin
