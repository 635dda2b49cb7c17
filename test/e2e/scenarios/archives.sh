# shellcheck shell=bash
# What "make dist" and "make image" wrote: checksums, files, licences, architectures and versions.
. test/e2e/lib/common.sh

# holds BINARY_DIR LICENSE_DIR ARCH
holds() {
  local binary build module
  cmp /src/LICENSE "$2/LICENSE"
  cmp /usr/local/go/LICENSE "$2/third-party/go/LICENSE"
  for binary in "$1"/{opencontrail,opencontrail-installer,loopback}; do
    same "mode and owner of $binary" "$(stat -c '%a %u:%g' "$binary")" "755 0:0"
    build=$(/usr/local/go/bin/go version -m "$binary")
    grep -q "GOARCH=$3" <<< "$build"
    grep -q CGO_ENABLED=0 <<< "$build"
    while read -r module; do
      grep -qsi copyright "$2/third-party/$module"/* || fail "$2 has no licence for $module"
    done < <(awk '$1 ~ /^(mod|dep)$/ && $2 != "github.com/opencontrail/cni" { print $2 }' <<< "$build")
  done
  if [ "$3" = "$(dpkg --print-architecture)" ]; then print_the_version "$1"; fi
}

# installs ROOT ARCH
installs() {
  local prefix=$1/usr command
  holds "$prefix/lib/opencontrail-cni" "$prefix/share/doc/opencontrail-cni" "$2"
  for command in opencontrail opencontrail-installer; do
    same "target of $command" "$(realpath "$prefix/bin/$command")" "$prefix/lib/opencontrail-cni/$command"
  done
}

step "the checksums cover every package"
cd /src/dist || exit
sha256sum --check --strict SHA256SUMS
same "files in SHA256SUMS" "$(awk '{ print $2 }' SHA256SUMS)" \
  "$(printf '%s\n' opencontrail-cni_"$VERSION"_{amd64,arm64}.{deb,rpm,tar.gz})"

declare -A rpm_arch=([amd64]=x86_64 [arm64]=aarch64)
for arch in amd64 arm64; do
  name=opencontrail-cni_${VERSION}_$arch

  step "the $arch tarball"
  tar -xzf "$name.tar.gz" -C /tmp
  holds "/tmp/$name" "/tmp/$name" $arch

  step "the $arch deb"
  same "the deb's architecture" "$(dpkg-deb --field "$name.deb" Architecture)" $arch
  dpkg-deb --extract "$name.deb" /tmp/deb
  installs /tmp/deb $arch
  rm -r /tmp/deb

  step "the $arch rpm installs, and goes without a trace"
  same "the rpm's architecture" "$(rpm --query --queryformat '%{ARCH}' --package "$name.rpm")" "${rpm_arch[$arch]}"
  rpm --root /tmp/rpm --install --ignorearch "$name.rpm"
  installs /tmp/rpm $arch
  rpm --root /tmp/rpm --erase opencontrail-cni
  same "what the rpm left" "$(find /tmp/rpm -name 'opencontrail*')" ""
done

step "the image"
mkdir /tmp/image
manifest=$(tar -xOf opencontrail-cni-image.tar manifest.json)
same "the image's names" "$(jq -r '.[0].RepoTags | sort | join(" ")' <<< "$manifest")" \
  "opencontrail-cni:latest opencontrail-cni:$VERSION"
tar -xOf opencontrail-cni-image.tar "$(jq -r '.[0].Layers[]' <<< "$manifest")" | tar -xz -C /tmp/image
same "the image's files" "$(ls -m /tmp/image)" "licenses, loopback, opencontrail, opencontrail-installer"
holds /tmp/image /tmp/image/licenses "$(dpkg --print-architecture)"
