#!/usr/bin/env bash
# A cluster as sites run it, in an emulated machine with no network: Debian 13, Slurm 24.11, NFS, systemd.
#   site.sh build                     make the image, unless it is up to date; making it needs root
#   site.sh start                     start afresh, with a copy of this checkout and its build as ~/taskutils
#   site.sh exec [--root] COMMAND...  run it in the ordinary user's home, with the build on the PATH
#   site.sh stop                      end the guest, and forget all that happened in it
# It has cgroup v2 and Linux 6.12. With SITE_CGROUP=v1, it has cgroup v1 and Linux 6.1.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/paths.bash
source "$here/../../../scripts/paths.bash"
PATH=$PATH:/usr/sbin
image=$cache/site/image
cgroup=${SITE_CGROUP:-v2}
boot=$image/$cgroup
# Each checkout has a guest of its own for each version.
run=$cache/site/run-$(cksum <<<"$root $cgroup" | cut -d ' ' -f 1)
work_size=4G
mkdir -p "$cache/site"

fail() {
  echo "site.sh: $*" >&2
  exit 1
}

# A process id alone may have been used again, so the command line must name this guest too.
is_running() {
  [[ -s $run/pid ]] && grep -qsF "$run/" "/proc/$(<"$run/pid")/cmdline"
}

# await SECONDS COMMAND...
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    if ! is_running || ((SECONDS > deadline)); then
      tail -n 50 "$run/console" "$run/qemu.log" >&2
      fail "never came true: ${*:2}"
    fi
    sleep 0.1
  done
}

# launch QEMU-OPTION...
launch() {
  # With norandmaps, code is always at the same address, and QEMU need not translate it again for each process.
  local options='console=ttyS0 loglevel=3 panic=-1 mitigations=off norandmaps systemd.unit=site.target'
  [[ $cgroup == v2 ]] || options+=' systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1'
  qemu-system-x86_64 -nodefaults -display none -nic none -no-reboot \
    -accel tcg -smp 2,cores=2 -m 4608M \
    -kernel "$boot/kernel" -initrd "$boot/initrd" -append "$options" \
    -serial "file:$run/console" \
    -monitor "unix:$run/monitor,server=on,wait=off" \
    -drive "id=root,if=none,cache=unsafe,format=qcow2,file=$run/root.qcow2" \
    -drive "id=work,if=none,readonly=on,format=raw,file=$run/work.img" \
    -chardev "socket,id=login,server=on,wait=off,path=$run/login" \
    -device virtio-blk-pci,drive=root \
    -device virtio-blk-pci,drive=work \
    -device virtio-serial-pci \
    -device virtserialport,chardev=login \
    "$@" </dev/null >"$run/qemu.log" 2>&1 3>&- &
  echo $! >"$run/pid"
  # Until the fork has become QEMU, is_running would deny it.
  until [[ -S $run/monitor ]]; do
    kill -0 $! 2>/dev/null || fail "$(<"$run/qemu.log")"
    sleep 0.05
  done
}

monitor() { socat - "unix-connect:$run/monitor" <<<"$1"; }
monitor_says() { [[ $(monitor "$1") == *"$2"* ]]; }

stop() {
  # Left to notice by itself, ssh would remove its socket later, when the name may be the next guest's.
  ssh -F /dev/null -S "$run/ssh" -O exit site 2>/dev/null || true
  if is_running; then kill "$(<"$run/pid")"; fi
  while is_running; do sleep 0.05; done
  rm -rf "$run"
}

begin_afresh() {
  stop
  trap stop EXIT
  mkdir -m 700 "$run"
}

# A saved state fits only the QEMU that saved it.
fingerprint() (
  cd "$here"
  qemu-system-x86_64 --version
  find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
)

unpack_image() {
  ((EUID == 0)) || fail "making the image needs root"
  echo "Making the site's image in $image" >&2
  rm -rf "$image"
  mkdir "$image"
  "$here/unpack.sh" "$image"
  fingerprint >"$image/made-from"
}

save_booted_state() {
  echo "Booting the site with cgroup $cgroup, to save its state" >&2
  begin_afresh
  qemu-img create -q -f qcow2 -F raw -b "$image/root.img" "$run/root.qcow2"
  truncate -s "$work_size" "$run/work.img"
  launch
  await 1800 grep -qs 'The site is prepared' "$run/console"
  monitor stop >/dev/null
  monitor 'migrate_set_parameter max-bandwidth 10G' >/dev/null
  monitor "migrate -d \"exec:cat >${boot@Q}/state\"" >/dev/null
  await 300 monitor_says 'info migrate' 'status: completed'
  mv "$run/root.qcow2" "$boot"
  stop
}

build_image() {
  flock 3
  [[ $cgroup == v[12] ]] || fail "SITE_CGROUP must be v1 or v2"
  [[ $(cat "$image/made-from" 2>/dev/null) == "$(fingerprint)" ]] || unpack_image
  [[ -e $boot/root.qcow2 ]] || save_booted_state
} 3>"$cache/site/lock"

libraries_of() {
  # ldd fails for every static program.
  { find "$1" -type f -executable -exec ldd {} + 2>/dev/null || true; } | awk '$3 ~ /^\// { print $3 }' | sort -u
}

# A disk costs the guest nothing until it reads from it, and one library alone has 170 MB.
make_work_disk() {
  local copy=$run/work/taskutils part
  [[ -d $build/bin ]] || fail "nothing is built in $build"
  mkdir -p "$copy/build" "$run/work/lib"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -c -C "$root" --null --ignore-failed-read --files-from - |
    tar -x -C "$copy"
  for part in bin libexec share testbin CMakeCache.txt; do
    [[ ! -e $build/$part ]] || cp -RL "$build/$part" "$copy/build"
  done
  libraries_of "$build" | xargs -r cp -t "$run/work/lib"
  [[ ! -d $shared ]] || cp -RL "$shared" "$run/work/shared"
  chmod -R u+w,a+rX "$run/work"
  mke2fs -q -t ext4 -O ^has_journal -d "$run/work" "$run/work.img" "$work_size" >/dev/null
  rm -rf "$run/work"
}

# All commands share one connection, since the port carries only one.
connect() {
  ssh -F /dev/null -M -S "$run/ssh" -N -f \
    -o "ProxyCommand=socat - unix-connect:${run@Q}/login" \
    -o BatchMode=yes \
    -o ConnectTimeout=120 \
    -o KexAlgorithms=curve25519-sha256 \
    -o StrictHostKeyChecking=no \
    -o UserKnownHostsFile=/dev/null \
    user@site </dev/null >>"$run/qemu.log" 2>&1 3>&- || fail "$(<"$run/qemu.log")"
}

execute() {
  local terminal=-T
  is_running || fail "the guest is not running"
  [[ $1 != --root ]] || set -- sudo "${@:2}"
  [[ ! -t 0 || ! -t 1 ]] || terminal=-t
  # Without a proxy that fails, a broken connection would make ssh look for the name on the network.
  ssh -F /dev/null -S "$run/ssh" -o ProxyCommand=false -o LogLevel=error "$terminal" user@site "${*@Q}"
}

start() {
  build_image
  begin_afresh
  make_work_disk
  qemu-img create -q -f qcow2 -F qcow2 -b "$boot/root.qcow2" "$run/root.qcow2"
  launch -incoming "exec:cat ${boot@Q}/state"
  await 120 monitor_says 'info status' $'status: paused\r'
  monitor cont >/dev/null
  connect
  execute --root site-resume "$(date +%s)" </dev/null
  trap - EXIT
}

case ${1:-}:$# in
  build:1) build_image ;;
  start:1) start ;;
  exec:1) fail "exec needs a command" ;;
  exec:*) execute "${@:2}" ;;
  stop:1) stop ;;
  *) fail "usage: site.sh build | start | exec [--root] COMMAND... | stop" ;;
esac
