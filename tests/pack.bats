#!/usr/bin/env bats
# pack and unpack.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "a buffer is its size, a newline and its bytes" {
  printf 'a\n\0' >one
  : >empty
  printf xy | pack one empty - | cmp - <(printf '3\na\n\0000\n2\nxy')
}

@test "Parsl's samples unpack to their checksums, and pack to the same bytes" {
  for name in $(jq -r '.files | keys[]' "$data/parsl/manifest.json"); do
    unpack --into "$name" "$data/parsl/$name"
    same "$(sha256sum "$name"/* | cut -c 1-64)" "$(jq -r ".files[\"$name\"].buffers[].sha256" "$data/parsl/manifest.json")"
    pack "$name"/* | cmp - "$data/parsl/$name"
  done
}

@test "the real Parsl calls an apply message that we packed, and we read its own" {
  needs_peer tools/bin/python
  parsl() { "$peers/tools/bin/python" "$root/tests/testbed/parsl_peer.py" "$@"; }
  parsl parts
  same "$(pack -z function args kwargs | zstd -d | parsl call)" "b'\n\x00\n\x00'"
  parsl pack function args kwargs | unpack | cmp - <(cat function args kwargs)
}

@test "--list shows index, offset, size and tag, and explains Parsl's" {
  same "$(unpack --list "$data/parsl/apply_plugin.bin" | head -n 2)" \
    $'0\t0\t35\tC2\tParsl: a callable, by dill\n1\t38\t33\tdemo_plugin JsonSerializer\tParsl: a plug-in serializer\'s module and class'
  same "$(printf '\033[31m\nx' | pack | unpack --list)" $'0\t0\t7\t-'
}

@test "lines, NUL-ended pieces and chunks" {
  same "$(printf 'a\r\n\nb' | pack --lines)" $'2\na\r0\n1\nb'
  same "$(printf 'a\nb\0c\0' | pack -0 | unpack -0 | tr '\0' '|')" $'a\nb|c|'
  same "$(printf abcde | pack --chunk 2 | unpack --lines | words)" "ab cd e"
  head -c 1000000 /dev/urandom >big
  pack --chunk 300K big | cmp - <(pack --chunk 300K < <(cat big))
  same "$(pack --chunk 300K big | unpack --count)" 4
  same "$(pack --lines /dev/null | unpack --count)" 0
}

@test "lines of every length survive, by the quick way and the general one alike" {
  awk 'BEGIN { srand(1); for (i = 0; i < 100000; i++) printf "%*s\n", rand() < 0.99 ? rand() * 40 : rand() * 300, "" }' >lines
  pack --lines lines >packed
  awk '{ printf "%d\n%s", length($0), $0 }' lines | cmp - packed
  unpack --lines packed | cmp - lines
}

@test "unpack --lines says so when a payload holds a newline" {
  { seq 50000 | pack --lines && printf 'a\nb' | pack && seq 50000 | pack --lines; } >stream
  fails 1 "buffer 50000 at offset 338894: it holds a newline" unpack --lines stream
  same "$output" "$(seq 50000)"
}

@test "--files-from takes lines, or NUL-ended names with -0" {
  printf 1 >'a b'
  printf 2 >$'c\nd'
  same "$(printf 'a b\r\n\n' | pack --files-from - | unpack)" 1
  same "$(printf 'c\nd\0a b' | pack --files-from - -0 | unpack --lines | words)" "2 1"
}

@test "--select, --expect, --max-size and --warn-size" {
  seq 10 19 | pack --lines >stream
  same "$(unpack --lines --select 0,2-3,8- stream | words)" "10 12 13 18 19"
  fails 1 "there is no buffer 10" unpack --select 10 stream
  unpack --expect 10 stream >/dev/null
  fails 1 "expected 11 buffers, found 10" unpack --expect 11 stream
  fails 1 "more than --max-size" unpack --max-size 1 stream
  fails 0 "buffer 0 has 40 bytes, more than 39" pack --warn-size 39 stream
}

@test "tags are added, dropped, and decoded only by the user's command" {
  { printf abc | pack --tag up && printf def | pack --tag 'touch ran'; } >stream
  same "$(unpack --untag --lines stream | words)" "abc def"
  same "$(unpack --decode up 'tr a-z A-Z' stream)" $'ABCtouch ran\ndef'
  [ ! -e ran ]
  fails 1 "its decoder, 'false', failed" unpack --decode up false stream
  fails 1 "it has no tag" unpack --untag <(printf x | pack)
}

@test "--into gives files back in glob order, and overwrites only when told" {
  seq 120 | pack --lines >stream
  unpack --into out --suffix .txt stream
  pack out/*.txt | cmp - stream
  echo precious >out/00000000.txt
  fails 1 "out/00000000.txt: exists; --force" unpack --into out --suffix .txt stream
  same "$(cat out/00000000.txt)" precious
  unpack --into out --suffix .txt --force stream
  same "$(cat out/00000000.txt)" 1
}

@test "--into leaves no partial file, and none from a damaged frame" {
  head -c 3000000 /dev/urandom >big
  fails 1 "buffer 1 at offset 3000008: cut short" unpack --into cut < <(pack big big | head -c 5000000)
  same "$(ls -A cut)" 00000000
  pack -z big big >damaged
  printf 'wrong' | dd of=damaged bs=1 seek=1000 conv=notrunc status=none
  fails 1 "damaged zstd data" unpack --into bad damaged
  same "$(ls -A bad)" ""
}

@test "compressed streams are zstd's, checksummed, shared by small buffers, and the same for any thread count" {
  seq 2000000 >numbers
  pack --lines -z --threads 1 numbers >one.zst
  pack --lines -z --threads 3 numbers | cmp - one.zst
  zstd -dc one.zst | cmp - <(pack --lines numbers)
  same "$(zstd -l one.zst | awk 'NR == 2 { print $1, $(NF - 1) }')" "1 XXH64"
  same "$(pack -z --lines /dev/null | zstd -d)" ""
}

@test "streams join with cat, plain and compressed mixed, and a zstd payload stays as it is" {
  echo text | zstd -q >payload
  { pack payload && pack -z payload && pack -z payload && pack payload; } | unpack | cmp - <(cat payload{,,,})
}

@test "a live pipe stays live, and a killed writer's finished buffers can be read" {
  for compression in --threads=1 -z; do
    mkfifo "in$compression" "out$compression"
    pack --lines "$compression" <"in$compression" > >(tee saved | unpack --lines >"out$compression") 3>&- &
    exec 7>"in$compression" 8<"out$compression"
    for word in first second; do
      echo $word >&7
      read -r -u 8 line
      same "$line" $word
    done
    kill -KILL $!
    cat <&8
    same "$(unpack --lines saved | words)" "first second"
  done
}

@test "absurd lengths and trailing junk are refused at once" {
  refused() { fails 1 "$2" unpack < <(printf '%b' "$1"); }
  refused '1099511627776\nninebytes' "buffer 0 at offset 0: cut short after 9 of its 1099511627776 bytes"
  refused '-1\nx' "expected a length"
  refused "$(printf '1%.0s' {1..40})\n" "expected a length"
  refused '99999999999999999999\n' "is no length"
  refused '1\na\n' "buffer 1 at offset 3"
  same "$output" a
  fails 1 "buffer 1 at offset 3" unpack < <(printf a | pack -z && echo junk)
  same "$(printf ' +03 \r\nabc' | unpack)" abc
}

@test "a file that changes size while it is packed is an error, for the reader too" {
  mkfifo pipe
  for change in +1 -5000000; do
    head -c 20000000 /dev/zero >file
    pack file >pipe 2>said 3>&- &
    { dd bs=1 count=1 status=none && truncate -s $change file && cat; } <pipe >stream
    ends_with 1 $!
    has "$(cat said)" "file: changed size"
    fails 1 "cut short" unpack --count stream
  done
}

@test "files that misstate their size, and the output file itself" {
  pack /proc/version | unpack | cmp - /proc/version
  echo x >out
  fails 1 "out: is the output file" sh -c 'pack out >>out'
}

@test "5 GiB pass in little memory, and so does a pipe of unknown length" {
  needs_plain_build
  truncate -s 5G sparse
  same "$(run-task --log log pack sparse | run-task --log log unpack | wc -c)" 5368709120
  same "$(head -c 300M /dev/zero | run-task --log log pack --lines | run-task --log log unpack --lines | wc -c)" 314572801
  holds log 'length == 4 and all(.mem_bytes < 64e6)'
}

@test "output that is appended to takes the plain way" {
  head -c 2000000 /dev/urandom >big
  pack big >>stream
  unpack stream >>copy
  cmp big copy
}

@test "long work shows progress on a terminal" {
  open_terminal
  type_line 'while echo line; do sleep 0.05; done | pack --lines >/dev/null'
  eventually screen_shows " buffers, "
}

teardown() { close_terminal; }

@test "when pack fails, its reader fails too" {
  echo whole >file
  fails 3 "absent" sh -c 'pack file absent >stream'
  fails 1 "buffer 1 at offset 8: cut short, because its writer failed" unpack stream
  same "$output" whole
}

@test "--into withdraws a frame's files when damage shows first as a wrong length" {
  head -c 3000000 /dev/urandom | pack -z --chunk 100000 >stream
  offset=$(grep -abo 100000 stream | sed -n '3s/:.*//p')
  printf 1 | dd of=stream bs=1 seek=$((offset + 5)) conv=notrunc status=none
  fails 1 "removed" unpack --into out stream
  same "$(ls -A out)" ""
}

@test "a file that is overwritten after pack or unpack has exited does not change what they wrote" {
  head -c 2600000 /dev/urandom >original
  pack original >packed
  # The reader takes the last part only when the writer has ended, and the file has been overwritten in place.
  read_late() {
    rm -f overwritten
    { "${@:2}" && dd if=/dev/zero of="$1" bs=2600000 count=1 conv=notrunc status=none && : >overwritten; } |
      { head -c 2000000 && eventually test -e overwritten && cat; }
  }
  cp original file
  read_late file pack file | cmp - packed
  cp packed stream
  read_late stream unpack stream | cmp - original
}

@test "--force removes the extra files of a longer run, and no others" {
  seq 5 | pack --lines | unpack --into out --suffix .txt
  touch out/{00000003,00000003.log,notes.txt,000000003.txt}
  printf 'x\ny\n' | pack --lines | unpack --into out --suffix .txt --force
  same "$(cd out && LC_ALL=C entries)" "00000000.txt 000000003.txt 00000001.txt 00000003 00000003.log notes.txt"
  same "$(cat out/0000000[01].txt)" xy
  unpack --into out --suffix .txt --force /dev/null
  same "$(cd out && LC_ALL=C entries)" "000000003.txt 00000003 00000003.log notes.txt"
}

@test "--force removes nothing when the stream fails, nor a file that --select passes over" {
  seq 3 | pack --lines | unpack --into out
  fails 1 "cut short" unpack --into out --force <(printf '1\nx5\ny')
  same "$(cat out/*)" x23
  printf 'a\nb\nc\n' | pack --lines | unpack --into out --force --select 1
  same "$(cat out/*)" xb3
}

@test "--into refuses a numbered file that would pass for a part of the stream" {
  seq 2 | pack --lines | unpack --into out
  fails 1 "out/00000000: is not from this stream" unpack --into out /dev/null
  echo diary >out/20240101
  fails 1 "out/20240101: is not from this stream" unpack --into out --force <(echo x | pack)
  same "$(cat out/20240101)" diary
}
