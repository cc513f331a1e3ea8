head -c 1G /dev/urandom >random
sync random
race cat='cat random | cat' tar='tar cf - random | tar xOf -' ours='pack random | unpack'
ratio "1 GiB: pack | unpack / cat | cat" ours cat '<=' 1
ratio "  pack | unpack / tar | tar" ours tar
# Each side writes a new file. ext4 flushes one that was truncated, and the row would then time the disk.
race 15 cat='cat random | cat >copy; rm copy' ours='pack random | unpack >copy; rm copy'
ratio "  the same, both into a file" ours cat '<=' 1
race cat='cat random | cat | cat' ours='pack random | unpack | cat'
ratio "  the same, both into a pipe" ours cat '<=' 1
rm random

head -c 1G < <(base64 /dev/urandom) >text
sync text
race 3 parallel='parallel --will-cite --pipe --block 1M wc -l <text' \
  ours='pack --block 1M <text | run-task --map wc -l | unpack'
ratio "1 GiB: parallel --pipe / pack --block, --map wc -l" parallel ours '>=' 5

awk 'BEGIN { srand(1); for (i = 0; i < 5000000; i++) print "line " i " " substr("abcdefghijklmnop", 1, rand() * 16) }' >lines
sync lines
race 21 cat='cat lines | cat' ours='pack --lines lines | unpack --lines'
ratio "5M short lines: --lines both ways / cat | cat" ours cat '<=' 2.5

make-input dag 1000000 5000000 >text
sync text
for setting in "3 1" "3 2" "9 2"; do
  read -r level threads <<<"$setting"
  race 3 zstd="zstd -q -c -$level -T$threads text" ours="pack -z --level $level --threads $threads text"
  ratio "300 MB, level $level, threads $threads: pack -z / zstd" ours zstd '<=' 1.1
done

truncate -s 5G sparse
row "5 GiB from a pipe: pack's memory" "$(megabytes pack < <(cat sparse))" MB '<=' 64
row "  unpack's memory" "$(pack sparse | megabytes unpack)" MB '<=' 64
