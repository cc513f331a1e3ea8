#!/usr/bin/env bash
# unpack.sh DIRECTORY: makes the guest's kernel, initrd and root.img there. Needs root, for the files' owners.
# Packages are only downloaded and unpacked: nothing of theirs runs on the host, and nothing is mounted.
set -euo pipefail
umask 022
here=$(dirname "$(readlink -f "$0")")
out=$(readlink -f "$1")
work=$out/work

# An apt with no packages installed and with Debian 13 as its only source.
options=(
  -o "Dir::State=$work"
  -o "Dir::State::status=$work/status"
  -o "Dir::Cache=$work"
  -o "Dir::Etc::SourceList=$work/sources.list"
  -o "Dir::Etc::SourceParts=$work/none"
  -o APT::Sandbox::User=root
)

download() {
  local mirror packages kernel
  # shellcheck disable=SC2016  # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $(host_release)" | sed -n 1p)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
  touch status
  apt-get "${options[@]}" -qq update
  mapfile -t packages < <(grep -v '^#' "$here/packages.txt" | xargs -n 1)
  apt-get "${options[@]}" -qq install --download-only --no-install-recommends "${packages[@]}"
  kernel=$(apt-cache "${options[@]}" depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
  apt-get "${options[@]}" -qq download "$kernel" busybox-static >/dev/null
}

host_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

make_root() {
  local package
  for package in archives/*.deb; do
    dpkg-deb --extract "$package" root
  done
  # Whoever owns the checkout, and whatever their umask, these are root's.
  tar -c -C "$here/files" --owner=0 --group=0 --mode=go=u-w . | tar -x -C root --no-overwrite-dir
  mke2fs -q -t ext4 -O ^has_journal -d root "$out/root.img" 8G >/dev/null
}

make_initrd() {
  dpkg-deb --extract linux-image-*.deb boot
  dpkg-deb --extract busybox-static_*.deb boot
  cp boot/boot/vmlinuz-* "$out/kernel"
  mkdir -p initrd/{dev,root}
  cp "$here/init" boot/usr/bin/busybox initrd
  xz --decompress <"$(find boot -name virtio_blk.ko.xz)" >initrd/virtio_blk.ko
  (cd initrd && find . | cpio --quiet -o -H newc) >"$out/initrd"
}

mkdir -p "$work"/{lists/partial,archives/partial,none}
cd "$work"
download
make_root
make_initrd
rm -rf "$work"
