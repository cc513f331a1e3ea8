#!/usr/bin/env bats
# The variant-calling example finds what its Snakefile finds, with the real Snakemake, bwa, samtools and bcftools.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# bats file_tags=long

example=$root/examples/call-variants

setup() {
  isolate
  # Snakemake and micromamba keep files there.
  export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/user-cache
}

# Makes the projects ours/ and theirs/, and runs each from scratch.
start_both() {
  needs_command bwa samtools bcftools snakemake micromamba
  needs_peer tools
  cp -r "$example" ours
  ln -s "$peers/tools" ours/env
  (cd ours && "$peers/tools/bin/python3" make-data.py)
  cp -a ours theirs
  # Outside the environment python3 fails, so the last step succeeds only if it is wrapped.
  mkdir broken
  ln -s /bin/false broken/python3
  PATH=$PWD/broken:$PATH
  run_both
}

# Prints each pair's calls in their order, and then the somatic variants. The headers hold dates.
variants() { (cd "$1" && grep -v '^##' calls/*.vcf somatic.tsv); }

# Brings both projects up to date, and checks that they agree and that a second resume runs nothing.
# The names of the tasks that ran are left in the file ran.
run_both() {
  touch ours/run.jsonl
  local records
  records=$(wc -l <ours/run.jsonl)
  (cd ours && ./run)
  (cd theirs && snakemake --cores 2)
  variants ours >ours.variants
  variants theirs >theirs.variants
  diff ours.variants theirs.variants
  tail -n "+$((records + 1))" ours/run.jsonl | jq -r .name | LC_ALL=C sort >ran
  cp ours/run.jsonl before.jsonl
  run -0 env -C ours ./run
  has "$output" "tasks done already"
  cmp before.jsonl ours/run.jsonl
}

# Prints TUMOUR:CONTIG:POSITION for each somatic variant.
somatic() { tail -n +2 ours/somatic.tsv | cut -f 1-3 | tr '\t' : | words; }
ann='ann-tumour:chr9:700 ann-tumour:chr9:1700'

@test "from scratch, both find the variants that were planted in the tumours alone, in the order of the genome" {
  start_both
  same "$(somatic)" "$ann ann-tumour:chr10:700 bob-tumour:chr10:710"
  same "$(grep -v '^#' ours/calls/ann-tumour.vcf | cut -f 1,2 | tr '\t' : | words)" "chr9:680 chr9:700 chr9:1700 chr10:700"
  same "$(find ours/lanes -type f)" ""
  no_edge_violated ours/run.jsonl
}

@test "both find the variants of a sample that is added, and no other sample is aligned again" {
  start_both
  printf 'ann-relapse\t1\treads/ann-relapse.1_1.fq\treads/ann-relapse.1_2.fq\t1\t100\n' | tee -a {ours,theirs}/units.tsv
  printf 'ann-relapse\tann-normal\n' | tee -a {ours,theirs}/pairs.tsv
  run_both
  same "$(somatic)" "$ann ann-tumour:chr10:700 bob-tumour:chr10:710 ann-relapse:chr9:700 ann-relapse:chr9:1720"
  same "$(grep -v ann-relapse ran)" somatic
}

@test "both lose the region and the variant that only a dropped lane covered" {
  start_both
  sed -i '/^ann-tumour\t2\t/d' {ours,theirs}/units.tsv
  run_both
  same "$(somatic)" "$ann bob-tumour:chr10:710"
  same "$(grep -v ann-tumour ran)" somatic
  run -0 env -C ours ./run --clean
  has "$output" parts/ann-tumour/chr10:501-895.vcf
  same "$(find ours/parts -name 'chr10:*')" ours/parts/bob-tumour/chr10:501-895.vcf
}

# Snakemake sees this edit only because the Snakefile declares the script as an input.
@test "both find one more variant after the script's threshold is lowered, and only its step runs again" {
  start_both
  sed -i 's/^MIN_FRACTION = .*/MIN_FRACTION = 0.2/' {ours,theirs}/somatic.py
  run_both
  same "$(somatic)" "$ann ann-tumour:chr10:700 bob-tumour:chr9:1690 bob-tumour:chr10:710"
  same "$(cat ran)" somatic
}

@test "the pipeline and the script that prints its subgraph take at most half the Snakefile's lines" {
  cd "$example"
  code_lines() { cat "$@" | grep -cvE '^\s*(#|$)'; }
  ((2 * $(code_lines run call-tasks) <= $(code_lines Snakefile)))
  (($(cat run call-tasks | wc -L) <= 120))
}

@test "the guide's step runs in its conda environment, and runs again when a package is removed from that" {
  needs_command micromamba
  # The setup that makes tools also makes ninja, which is small enough to copy.
  needs_peer tools
  cp -a "$peers/ninja" env
  {
    grep -E '^\$ (task|run)\(\)' "$root/man/taskutils-pipelines.7" | cut -c 3-
    sed -n '/^task --name plot /,/| run$/ { s/\\e/\\/; p; }' "$root/man/taskutils-pipelines.7"
  } >recipe
  printf '#!/bin/sh\ncommand -v ninja || echo none\n' >plot
  chmod +x plot
  touch count
  bash -eo pipefail recipe
  same "$(cat count.svg)" "$PWD/env/bin/ninja"
  run -0 bash -eo pipefail recipe
  has "$output" "1 of 1 task done already"
  HOME=$PWD micromamba remove --yes --offline -p ./env ninja
  run -0 bash -eo pipefail recipe
  has "$output" conda-meta/history
  lacks "$(cat count.svg)" "$PWD/env"
}
