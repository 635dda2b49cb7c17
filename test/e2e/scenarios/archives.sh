# shellcheck shell=bash
# What "make dist" and "make image" wrote: checksums, files, licences, architectures and versions.
# Then "make release": its refusals, its real consumers, and the same bytes from a second run.
. test/e2e/lib/common.sh
unit=opencontrail-monitor.service

# is_shipped BINARY LICENSE_DIR OS ARCH
is_shipped() {
  local build modules module
  cmp /src/LICENSE "$2/LICENSE"
  cmp /usr/local/go/LICENSE "$2/third-party/go/LICENSE"
  prints "755 0:0" stat -c '%a %u:%g' "$1"
  build=$(/usr/local/go/bin/go version -m "$1")
  grep -q "GOOS=$3" <<< "$build"
  grep -q "GOARCH=$4" <<< "$build"
  grep -q CGO_ENABLED=0 <<< "$build"
  modules=$(awk '$1 ~ /^(mod|dep)$/ && $2 !~ "^github.com/opencontrail/cni" { print $2 }' <<< "$build")
  [ -n "$modules" ] || fail "$1 lists no modules"
  for module in $modules; do
    grep -qsi copyright "$2/third-party/$module"/* || fail "$2 has no licence for $module"
  done
}

# holds BINARY_DIR LICENSE_DIR ARCH
holds() {
  local binary
  for binary in "$1"/{opencontrail,opencontrail-installer,opencontrail-monitor,loopback,portmap}; do
    is_shipped "$binary" "$2" linux "$3"
  done
  if [ "$3" = "$native_arch" ]; then
    print_the_version "$1"
    prints "opencontrail-monitor $VERSION" "$1/opencontrail-monitor" --version
  fi
}

# installs ROOT ARCH
installs() {
  local prefix=$1/usr command
  holds "$prefix/lib/opencontrail-cni" "$prefix/share/doc/opencontrail-cni" "$2"
  for command in opencontrail opencontrail-installer opencontrail-monitor; do
    prints "$prefix/lib/opencontrail-cni/$command" realpath "$prefix/bin/$command"
  done
  prints "$prefix/lib/opencontrail-cni/opencontrail" realpath "$prefix/libexec/netavark/opencontrail"
  cmp /src/monitor/$unit "$prefix/lib/systemd/system/$unit"
}

step "the checksums cover every package"
cd /src/dist || exit
sha256sum --check --strict SHA256SUMS
prints "$(printf '%s\n' opencontrail-cni_"$VERSION"_{amd64,arm64}.{deb,rpm,tar.gz})" sed 's/.* //' SHA256SUMS

declare -A rpm_arch=([amd64]=x86_64 [arm64]=aarch64)
for arch in amd64 arm64; do
  name=opencontrail-cni_${VERSION}_$arch

  step "the $arch tarball"
  tar -xzf "$name.tar.gz" -C /tmp
  holds "/tmp/$name" "/tmp/$name" $arch
  cmp /src/monitor/$unit "/tmp/$name/$unit"

  step "the $arch deb"
  prints $arch dpkg-deb --field "$name.deb" Architecture
  dpkg-deb --extract "$name.deb" /tmp/deb
  installs /tmp/deb $arch
  rm -r /tmp/deb

  step "the $arch rpm installs, and goes without a trace"
  prints "${rpm_arch[$arch]}" rpm --query --queryformat '%{ARCH}' --package "$name.rpm"
  rpm --root /tmp/rpm --install --noscripts --ignorearch "$name.rpm"
  installs /tmp/rpm $arch
  rpm --root /tmp/rpm --erase --noscripts opencontrail-cni
  prints "" find /tmp/rpm -name 'opencontrail*'
done

step "the rpm starts the monitor, restarts it at an upgrade, and stops it at the end"
[ ! -e /usr/bin/systemctl ] || fail "this node has a real systemctl, which the stand-in must not replace"
mkdir -p /run/systemd/system
printf '#!/bin/sh\necho "$*" | sed "s/--no-reload //; s/ %s//" >> /run/asked\n' $unit > /usr/bin/systemctl
chmod +x /usr/bin/systemctl
asked() { xargs < /run/asked && : > /run/asked; }
rpm --install "opencontrail-cni_${VERSION}_$native_arch.rpm"
prints "enable daemon-reload start" asked
rpm --reinstall "opencontrail-cni_${VERSION}_$native_arch.rpm"
prints "daemon-reload try-restart daemon-reload" asked
rpm --erase opencontrail-cni
prints "disable stop daemon-reload" asked

step "the image"
mkdir /tmp/image
manifest=$(tar -xOf opencontrail-cni-image.tar manifest.json)
unique_tag=$(< /src/installer/deploy/helm/opencontrail-cni/image-tag)
prints "opencontrail-cni:latest opencontrail-cni:$VERSION opencontrail-cni:$unique_tag" jq -r '.[0].RepoTags | sort | join(" ")' <<< "$manifest"
layer=$(jq -er '.[0].Layers[]' <<< "$manifest")
tar -xOf opencontrail-cni-image.tar "$layer" | tar -xz -C /tmp/image
prints "licenses, loopback, opencontrail, opencontrail-installer, opencontrail-monitor, portmap" ls -m -w 0 /tmp/image
holds /tmp/image /tmp/image/licenses "$native_arch"

export PATH=$PATH:/usr/local/go/bin GOPROXY=off # the modules come from this machine's cache
VERSION=v9999.1.2-rc.3
first=/root/first second=/tmp/another/checkout
git clone --quiet /src/.cache/e2e/repository.git $first
git clone --quiet /src/.cache/e2e/repository.git $second
cd $first || exit

step "make release refuses what it cannot stand for, and leaves nothing"
for bad in '' 1.2.3 v1.2 v01.2.3 v1.2.3-dirty v1.2.3-4-g0abc123 v1.2.3+site v1.2.3/.. 'v1.2.3 '; do
  refuses "of the form VERSION=v1.2.3" make release VERSION="$bad"
done
git tag v9998.0.0 HEAD~
refuses "already the tag" make release VERSION=v9998.0.0
echo >> LICENSE
refuses "commit or stash" make release VERSION=$VERSION
git checkout --quiet LICENSE
prints "" git status --porcelain --ignored

step "make release"
make release VERSION=$VERSION
cd dist/$VERSION || exit
sha256sum --check --strict --quiet SHA256SUMS
chart=opencontrail-cni-${VERSION#v}.tgz index=opencontrail-cni_${VERSION}_image.oci.tar
plugins=(kubectl-opencontrail_"$VERSION"_{darwin,linux}_{amd64,arm64}.tar.gz)
prints "$(printf '%s\n' "${plugins[@]}" "$chart" opencontrail-cni_"$VERSION"_{amd64,arm64}.{deb,rpm,tar.gz} "$index")" sed 's/.* //' SHA256SUMS

step "kubectl opencontrail, for each system"
for plugin in "${plugins[@]}"; do
  name=${plugin%.tar.gz}
  IFS=_ read -r _ _ os arch <<< "$name"
  tar -xzf "$plugin" -C /tmp
  is_shipped "/tmp/$name/kubectl-opencontrail" "/tmp/$name" "$os" "$arch"
done
prints "kubectl-opencontrail $VERSION" "/tmp/kubectl-opencontrail_${VERSION}_linux_$native_arch/kubectl-opencontrail" --version

step "the same bytes later, elsewhere, tagged, and with another builder's settings"
git -C $second tag $VERSION
echo stray | tee $second/installer/{stray.go,deploy/helm/opencontrail-cni/templates/stray.yaml} > /dev/null
(umask 077 && TZ=XXX-9 GOAMD64=v3 GOFLAGS=-race SOURCE_DATE_EPOCH=1 make -C $second release VERSION=$VERSION)
diff -r . $second/dist/$VERSION

step "Helm takes the chart, whose pods run the index's name"
for helm in /src/.cache/e2e/helm-{3,4}/bin/helm; do
  $helm lint --strict --quiet "$chart"
  $helm show chart "$chart" > /tmp/chart.yaml
  prints "appVersion: $VERSION"$'\n'"version: ${VERSION#v}" grep -E '^(appV|v)ersion:' /tmp/chart.yaml
  $helm template "$chart" > /tmp/rendered.yaml
  prints 3 grep -c "image: \"opencontrail-cni:$VERSION\"" /tmp/rendered.yaml
done

step "containerd imports the index, and finds each architecture's programs"
start containerd containerd
await ctr version
ctr images import "$index"
name=$(ctr images list --quiet)
[[ $name == */library/opencontrail-cni:$VERSION ]] || fail "a kubelet would not find the image $name"
ctr images import --all-platforms --no-unpack "$index"
for arch in amd64 arm64; do
  mkdir /tmp/$arch
  ctr images mount --platform linux/$arch "$name" /tmp/$arch
  holds /tmp/$arch /tmp/$arch/licenses $arch
done
