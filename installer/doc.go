// Command opencontrail-installer puts the OpenContrail CNI plugin and its
// config on a node, keeps them there, and takes them off again.
//
// docs/installer.md is the operator's page. These are the exact rules.
//
// The packages under internal divide the work:
//
//   - install and uninstall each make a plan.
//   - plan carries a plan out, and keeps the manifest.
//   - node finds the node's folders, and source gets the programs.
//   - config and master render the files, and disk reads and writes single files.
//   - adopt is the only one that knows of earlier releases.
//
// # Writing
//
//   - Settings, downloads and archives are checked before the first write.
//   - A file is written under a temporary name that runtimes ignore, synced, and renamed.
//     The plugin may be running meanwhile. A symlink in a file's place is replaced, and its
//     target is left alone.
//   - Programs and new folders get mode 0755, credentials 0600 and other files 0644,
//     whatever the umask.
//   - Killed at any moment, it leaves each file old or new, and never a new config without
//     its binaries. The next run finishes the job.
//   - A file is changed only if it is still as it was read, which is checked just before
//     the rename. If another program has written it, the installer plans again.
//   - A run with nothing to change writes nothing, so it passes on a read-only disk.
//   - A second installer waits for the first, for up to 30 seconds.
//
// # Watching
//
// --watch exits with status 1 when --max-failures passes in a row have failed, or the very
// first one. A pass also fails once the node has moved or deleted a folder that is mounted
// at or above --bin-dir or --conf-dir, since only a restart mounts the new one. A pass
// that has to wait is no failure. It may wait for pods to leave, for a config to be able to
// run, or for the runtime to use a DaemonSet's folders. A program is read and run again only
// once its file has changed.
//
// # The config
//
// With --apiserver, no --network and a .conf, the file is the one that clusters built with
// the Salt formula have: cniVersion 0.2.0, log level 10, and the addresses and folders
// spelled out. The only addition is the capability portMappings. Flags override those values
// too. Until they do, a warning points out the old version and the debug logging.
//
// When a .conf becomes a .conflist, the old file is removed once the new one is in place,
// unless Multus names it. A list stays a list, since Multus may name it even while no config
// on the node says so. It becomes a .conf again only for a Multus that names the .conf.
// When a DaemonSet's --conf-name changes, the file of the old name is removed in the same way.
// From a shell it stays, since it may be a second network's. Run uninstall with the old name,
// or delete that file.
//
// We own our entry's contrail and log keys, its capabilities, and the entries that we wrote
// for --chain. The capabilities are portMappings, and with --network ips and mac. Other
// entries, keys and capabilities stay as they are, and so does the mode of a file that has
// any. While our part is right such a file is not touched, and verify passes. An entry of
// ours goes, with a warning, when --chain no longer names it. One that you have edited is yours.
//
// As read from their source, Linkerd's and Istio's installers append an entry, and first
// turn a .conf into a .conflist. Such a list keeps the cniVersion that they gave it, and
// their network name until --name changes. Linkerd's name is k8s-pod-network; to keep
// yours, install a .conflist before the mesh.
//
// With istioOwnedCNIConfig, Istio outranks our file with a copy, 02-istio-cni.conflist.
// That copy is left in force if its name contains istio, with a warning while its settings
// differ from ours.
//
// # What is kept
//
// A file is ours if the manifest has its checksum. A config is ours if the manifest has the
// checksum of its settings, whatever its layout. A byte order mark and CRLF make no difference.
// Under the plugin's two names, any build of it is ours. Every other file is the site's.
// Before one is replaced, it is kept under these names.
//
//   - opencontrail, loopback, portmap, a config of our name or one that --displace moves,
//     a secret in opencontrail.d, and network.conf: NAME.displaced.
//   - kube-network-manager.manifest: .kube-network-manager.manifest.displaced, which the
//     kubelet passes over.
//
// A number is added where that name is taken. The output names each copy, and uninstall puts
// it back. If the site installs its own opencontrail again, that replaces the copy. If it
// writes any other of these files again, the first copy stays, and each later version is
// copied to NAME.removed, which is yours to delete. A config that is not JSON, such as one
// with a comment, is kept too, and a warning names the line.
//
// These are not worth a copy: a build of this plugin, a program that is not whole, and a
// file that is empty or cut short.
//
// # Credentials
//
// --credentials-from and --ca-from are copied to credentials.json and ca.pem in
// opencontrail.d. The copies are checked first and get mode 0600, and nothing from them is
// printed. The config names them by --conf-dir, so that must be the folder's path on the
// node.
//
// --watch follows a rotated Secret, and keeps the last good copy while the source is
// invalid, or while a config API that pods need refuses it.
//
// The copies stay when you drop their flags, because attached pods need them for DEL. All
// networks in the folder share them, and install warns when it changes a copy that another
// config names. uninstall removes them with the last config that names them. It leaves a file
// that you placed or edited there yourself.
//
// install and verify warn if the password or the token would travel without TLS: with an
// http auth-url, or with --apiserver-tls=false.
//
// # Sources
//
// --plugin must be a build of this plugin for the node's processor, and is not downloaded
// if the installed one has its checksum. Of the other files in --cni-archive, only missing
// ones are unpacked.
//
// A loopback or portmap works if it is executable, is not cut short, and answers VERSION.
// It is run under its own name, because k3s has one program for all plugins, which goes by
// that name. One that needs a libc or a shell which the installer's container lacks is not
// asked for VERSION. A working one stays, unless --replace-loopback or --replace-portmap says
// otherwise. The installer warns of a portmap before 1.2.0. A portmap before 1.10.0 cannot
// serve a node without iptables, but only opencontrail doctor and ADD report that.
//
// portmap comes from beside the installer, and only failing that from an archive that is
// being unpacked. With neither, or in a read-only folder, install warns and goes on.
//
// An archive must be a flat list of at most 1,000 plain files: a link, or a name that leads
// into another folder, is refused. A source, and an archive's content, may each be 256 MiB.
// A download may take 10 minutes, honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and shows
// progress on a terminal. The image holds no CA certificates, so for HTTPS in the DaemonSet
// mount a bundle and set SSL_CERT_FILE.
//
// # The official name
//
// install also writes the plugin as contrail-k8s-cni, if that name is free or holds another
// build or a cut copy of ours. verify fails in those same cases. Somebody else's program or
// a symlink stays, and goes on serving that type. Any other file stays too, with a warning.
// If the name is free and the folder is read-only, install only warns. uninstall removes our
// copy. With --replace-official:
//
//   - It changes no config: the site's stays in force, and config flags only earn a
//     warning. Pass the flag on every run until you finish the migration.
//   - A node where no config or inline delegate calls either name, such as one that joins
//     later, gets ours, from the config flags. A config with a network key does not count.
//     Ours is not written over an existing file, or beside a symlinked config that the
//     installer cannot read; a warning says so.
//   - Whatever had either name, be it a binary or a symlink, is kept as NAME.official, and
//     uninstall puts it back.
//   - A build of ours or a half-copied binary is never kept, so neither can overwrite the
//     official one.
//   - If the official init container copies its binary back, the next run or --watch pass
//     keeps that copy and replaces it again. Until then the official plugin serves the
//     node, so remove that init container.
//
// # Uninstall
//
// uninstall takes --root, --conf-dir, --conf-name and --role; give them as you did to
// install. It restores displaced configs, removes ours, and removes or restores the
// binaries, in every --bin-dir that the network has had. A DaemonSet's also removes what a
// DaemonSet installed under an earlier --conf-name or --conf-dir.
//
// loopback, portmap and the other standard plugins stay, since the next network
// needs them; a loopback or portmap of the site's comes back. Logs and the state folder stay
// too, but not the Keystone tokens that are cached there. If opencontrail is, or becomes
// again, somebody else's plugin, a config of the site's that calls it stays too.
//
// These cases differ:
//
//   - If others have added keys, or entries after ours, the file is renamed to NAME.removed,
//     with a number if that is taken. Their entries alone would fail every pod. A config of
//     the site's that would lose its plugin is renamed in the same way.
//   - If another plugin comes first in the list, only our entries go.
//   - If the site's config was kept, and a mesh has joined since, the site's entry takes the
//     place of ours in the list.
//   - If the site's config was kept, but the site has no plugin to serve it, it stays as
//     NAME.displaced.
//   - If nothing of ours was installed, the config stays, with a warning. --force renames it
//     to NAME.removed.
//   - If another network of ours is installed, as for Nomad or podman 4, only this network's
//     pods and config count. The other may be in any folder. The binaries go with the last
//     network.
//   - If you give no --conf-name and no config has the default name, uninstall is taken to be
//     meant for the binaries. It refuses while another network needs them. --watch and
//     verify --absent only warn.
//   - A master's file that is not ours stays.
//
// It refuses in three cases, unless you pass --force. With --watch it waits instead.
//
//   - Pods are attached. It goes by records, by port files that name an owner, and by host
//     links named tap and 12 hex digits. Links are those of the installer's own network
//     namespace, whatever --root is. The error names the pods that have a record. It knows
//     a static pod by its folder in /var/log/pods.
//   - Deletes are pending. opencontrail gc finishes them.
//   - Another config in one of the config folders, or a delegate inside one, calls a binary
//     that would disappear.
//
// It reads the default folders, those that such a config or a running pod's host link
// names, and every state folder directly under /var/lib/contrail. If one cannot be read, it
// fails unless you pass --force. If a NetworkAttachmentDefinition has its state-dir
// elsewhere, its pods are seen, but not the deletes that are pending after the last of them
// has gone.
//
// # Several config folders
//
// The manifest says which networks use which binaries. uninstall looks for the site's
// configs that call them in --conf-dir, /etc/cni/net.d and /opt/cni/config. It skips the
// last two if our binaries are elsewhere and /opt/cni/bin has an opencontrail of its own,
// which is then the one that those configs call.
//
// If a network's folder is not there, as in a container that lacks it, the binaries stay,
// with a warning. Run uninstall --conf-dir for that folder on the node, even if you have
// deleted it.
//
// # Podman
//
// install --role podman writes the plugin, as podman 5's driver, and portmap. They go in the
// first of the netavark_plugin_dirs in containers.conf that has the driver, or else in the
// first of all, by default /usr/local/libexec/netavark. Config flags are refused, since
// podman keeps the networks. --bin-dir chooses the folder, with a warning if the copy there
// hides a driver in a later one.
//
// The packages and make install need no such run, since they place a symlink. The installer
// neither replaces nor removes a symlink, or another program of that name. install and verify
// pass if the symlink leads to the same build, and fail otherwise.
//
// verify and uninstall take the same role. Without --force, uninstall refuses while podman
// has a network with the driver, a container is attached, or a delete is pending. Where the
// CNI plugin stays on the node, only podman's present networks count.
//
// # Masters
//
// --role master needs --apiserver. The manager gets its first address, and
// --apiserver-default-domain. The domain is written only if it is not default-domain, since
// the manager's release-1.1 does not know that key. The default project is
// default-domain:default on its master branch, and default-domain:default-project on
// release-1.1 and release-1.2. All this is read from its source.
package main
