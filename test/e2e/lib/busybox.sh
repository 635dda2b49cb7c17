# shellcheck shell=bash
# The one image that containers run, since the node can pull none. It is also the pause image.
busybox_image=test.invalid/busybox:1

# busybox_archive prints the image in the format of "docker save", which every runtime loads.
busybox_archive() {
  local dir layer
  dir=$(mktemp -d)
  mkdir -p "$dir"/root/{bin,etc,tmp}
  cp /bin/busybox "$dir/root/bin/"
  busybox --install -s "$dir/root/bin" # links to /usr/bin/busybox
  ln -s . "$dir/root/usr"
  tar -C "$dir/root" -cf "$dir/layer.tar" .
  layer=$(sha256sum < "$dir/layer.tar")

  jq -n --arg arch "${native_arch:?}" --arg layer "$layer" '{
    os: "linux", architecture: $arch,
    rootfs: {type: "layers", diff_ids: ["sha256:" + $layer[:64]]},
    config: {Env: ["PATH=/bin"], Cmd: ["sh", "-c", "trap exit TERM INT; sleep 86400 & wait"]}
  }' > "$dir/config.json"
  jq -n --arg name "$busybox_image" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' > "$dir/manifest.json"
  tar -C "$dir" -c manifest.json config.json layer.tar
}
