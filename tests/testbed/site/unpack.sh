#!/usr/bin/env bash
# unpack.sh DIRECTORY: makes the guest's root.img there, and a kernel and an initrd in each of v1/ and v2/, which are
# named for their versions of cgroups. Needs root, for the files' owners.
# Packages are only downloaded and unpacked: nothing of theirs runs on the host, and nothing is mounted.
set -euo pipefail
umask 022
here=$(dirname "$(readlink -f "$0")")
out=$(readlink -f "$1")
work=$out/work

# An apt with no packages installed, and with sources of its own.
options=(
  -o "Dir::State=$work"
  -o "Dir::State::status=$work/status"
  -o "Dir::Cache=$work"
  -o "Dir::Etc::SourceList=$work/sources.list"
  -o "Dir::Etc::SourceParts=$work/none"
  -o APT::Sandbox::User=root
)

use_release() {
  local mirror
  # shellcheck disable=SC2016  # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $(host_release)" | sed -n 1p)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >sources.list
  touch status
  apt-get "${options[@]}" -qq update
}

unpack_packages() {
  local package packages
  mapfile -t packages < <(grep -v '^#' "$here/packages.txt" | xargs -n 1)
  apt-get "${options[@]}" -qq install --download-only --no-install-recommends "${packages[@]}"
  for package in archives/*.deb; do
    dpkg-deb --extract "$package" root
  done
}

# unpack_kernel v1|v2
unpack_kernel() {
  local package modules
  package=$(apt-cache "${options[@]}" depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
  apt-get "${options[@]}" -qq download "$package" >/dev/null
  dpkg-deb --extract "$package"_*.deb "$1"
  mkdir -p "$out/$1" "$1"/initrd/{dev,root} root/usr/lib/modules
  cp "$1"/boot/vmlinuz-* "$out/$1/kernel"
  cp "$here/init" root/usr/bin/busybox "$1/initrd"
  modules=$(find "$1" -type d -path '*/lib/modules' -print -quit)
  xz --decompress --stdout --force "$(find "$modules" -name 'virtio_blk.ko*')" >"$1/initrd/virtio_blk.ko"
  find "$modules" -name 'virtio*.ko' ! -name 'virtio_blk*' -exec cp -t "$1/initrd" {} +
  (cd "$1/initrd" && find . | cpio --quiet -o -H newc) >"$out/$1/initrd"
  mv "$modules"/* root/usr/lib/modules
}

host_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

make_root() {
  # Whoever owns the checkout, and whatever their umask, these are root's.
  tar -c -C "$here/files" --owner=0 --group=0 --mode=go=u-w . | tar -x -C root --no-overwrite-dir
  mke2fs -q -t ext4 -O ^has_journal -d root "$out/root.img" 8G >/dev/null
}

mkdir -p "$work"/{lists/partial,archives/partial,none}
cd "$work"
use_release trixie
unpack_packages
unpack_kernel v2
# Debian 13's kernel has no memory controller for cgroup version 1.
use_release bookworm
unpack_kernel v1
make_root
rm -rf "$work"
