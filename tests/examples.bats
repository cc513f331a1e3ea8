#!/usr/bin/env bats
# The alignment example, with the real bwa and samtools, must match a run from scratch after each mishap.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  needs_command bwa samtools
  # A wrapper misbehaves only while this file exists, so that mending the fault changes no file that a task names.
  export FAULT=$BATS_TEST_TMPDIR/fault GATE=$BATS_TEST_TMPDIR/gate
  cp -r "$root/examples/align-reads" project
  cd project || return
  ./make-reads s1 s2 s3
}

teardown() { [[ -z ${run_group:-} ]] || kill -KILL -- "-$run_group"; }

# wrap PROGRAM: puts the script on standard input ahead of the program on PATH. There, $real is the program itself.
wrap() {
  local wrapper=$BATS_TEST_TMPDIR/wrappers/$1
  mkdir -p "${wrapper%/*}"
  { printf '#!/usr/bin/env bash\nreal=%q\n' "$(command -v "$1")" && cat; } >"$wrapper"
  chmod +x "$wrapper"
  PATH=${wrapper%/*}:$PATH
}

# Prints the contigs, read groups and alignments of each result. The @PG lines hold random suffixes.
alignments() {
  local reads bam bams=(all.bam)
  for reads in *.fq; do bams+=("bam/${reads%.fq}.bam"); done
  for bam in "${bams[@]}"; do
    echo "$bam"
    samtools view -H "$bam" | grep -E '^@(SQ|RG)'
    samtools view "$bam" | sort
  done
}

matches_a_clean_run() {
  cp -r "$root/examples/align-reads" ../clean
  cp ref.fa ./*.fq ../clean
  alignments >../actual
  cd ../clean || return
  ./run
  same "$(samtools view -c all.bam)" "$(($(cat ./*.fq | wc -l) / 4))"
  alignments | diff - ../actual | cut -c 1-100 | head -n 20
}

has_spilled() { compgen -G 'bam/*.tmp.*' >/dev/null; }

@test "a dropped sample leaves the merged alignments" {
  ./run
  rm s2.fq
  ./run
  matches_a_clean_run
}

@test "a renamed sample is merged once, under its new name" {
  ./run
  mv s1.fq s4.fq
  ./run
  matches_a_clean_run
}

@test "an edited sample is aligned and merged again" {
  ./run
  sed -i 1,40d s2.fq
  ./run
  matches_a_clean_run
}

@test "the files that samtools sort had spilled at a Ctrl-C are not merged" {
  # The sort spills at each megabyte, and cannot finish while the gate holds its input open.
  wrap samtools <<'EOF'
[[ $1 == sort && -e $FAULT ]] || exec "$real" "$@"
{ cat && read -r <"$GATE"; } | "$real" sort -m 1M "${@:2}"
EOF
  ./run
  READS=8000 ./make-reads s2
  mkfifo "$GATE"
  touch "$FAULT"
  # A terminal sends its SIGINT to a whole process group, which does not ignore it as a background command would.
  setsid env --default-signal=INT ./run 3>&- &
  run_group=$!
  eventually has_spilled
  kill -INT -- "-$run_group"
  ends_with 130 "$run_group"
  run_group=
  has_spilled
  rm "$FAULT"
  ./run
  matches_a_clean_run
}

@test "a bwa that fails inside the pipe fails the run, although samtools sort succeeds" {
  wrap bwa <<'EOF'
[[ $1 == mem && $* == *s2.fq* && -e $FAULT ]] || exec "$real" "$@"
"$real" "$@" | sed -n 1,50p
exit 1
EOF
  touch "$FAULT"
  run -1 ./run
  [[ ! -e all.bam ]]
  rm "$FAULT"
  ./run
  matches_a_clean_run
}

@test "an output that was edited by hand is made again, and the run says where the edit went" {
  ./run
  samtools view -h bam/s2.bam | sed -n 1,50p | samtools view -b -o ../edited.bam
  cp ../edited.bam bam/s2.bam
  run -0 ./run
  kept=$(find . -type f -exec cmp -s ../edited.bam {} \; -printf '%P\n')
  has "$kept" .run-task
  has "$output" "${kept%/*}"
  matches_a_clean_run
}

@test "a contig that is renamed in the reference is renamed in every result, although ref.fa.bwt stays the same" {
  ./run
  cp ref.fa.bwt ../old.bwt
  sed -i 's/^>chr1$/>contig1/' ref.fa
  ./run
  cmp ref.fa.bwt ../old.bwt
  matches_a_clean_run
}
