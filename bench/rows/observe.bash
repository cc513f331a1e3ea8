# shellcheck disable=SC2154  # bench/run sets $root and $seconds
traced='strace -f --seccomp-bpf -e trace=%file -o trace'
observed='run-task --observe --log log'

mkdir c
for i in {1..60}; do
  printf '#include <%s.h>\n' stdio stdlib string math unistd >"c/f$i.c"
  echo "double f$i(const char *s) { return sqrt(strlen(s) + atoi(s) * $i); }" >>"c/f$i.c"
done
echo 'int main(void) { return 0; }' >c/main.c
# shellcheck disable=SC2016  # make expands these
printf 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tcc -o all $^ -lm\n' >c/Makefile
c_build='make -sB -j2 -C c CFLAGS=-O2'
race bare="$c_build" strace="$traced $c_build" ours="$observed $c_build"
ratio "a C build of 61 files: --observe / strace" ours strace '<=' 1
ratio "  / bare" ours bare

start_python() { for _ in {1..20}; do "$@" /usr/bin/python3 -c 'import json, argparse, logging'; done; }
race bare=start_python strace="start_python $traced" ours="start_python $observed"
ratio "Python's start: --observe / strace" ours strace '<=' 1
ratio "  / bare" ours bare

compute="awk 'BEGIN { for (i = 0; i < 60000000; i++) sum += i }'"
race 9 bare="$compute" ours="$observed $compute"
ratio "a task that only computes: --observe / bare" ours bare '<=' 1.01

mkdir data
for part in {1..100}; do (mkdir "data/$part" && cd "data/$part" && seq 10000 | xargs touch); done
rm log
read_all="sh -c 'find data -type f | xargs cat'"
race 1 bare="$read_all" ours="$observed --name all --resume $read_all" again="$observed --name all --resume $read_all 2>messages"
grep -q 'up to date' messages
row "reading 1M files: microseconds added for each" "$(awk "BEGIN { print ${seconds[ours]} - ${seconds[bare]} }")" ""
row "  its record" "$(quotient "$(wc -c <log)" 1000)" kB
row "  finding it up to date" "${seconds[again]}" s
rm -r data

# Each side builds the programs from nothing, which takes minutes. They take turns target by target, so that a change
# in the machine's speed falls on both alike.
for side in bare ours; do
  env -u CMAKE_CXX_COMPILER_LAUNCHER cmake -S "$root" -B "$side" -G Ninja -DBUILD_TESTING=OFF --log-level=ERROR >/dev/null
done
bare_total=0 our_total=0
for target in lib-{sys,cli,task,fingerprint} run-{resume,supervisor,sources,slurm,executors,cli} tsort-gb pack profile all; do
  race 1 bare="ninja -C bare -j$(nproc) $target" ours="$observed ninja -C ours -j$(nproc) $target"
  bare_total=$(awk "BEGIN { print $bare_total + ${seconds[bare]} }")
  our_total=$(awk "BEGIN { print $our_total + ${seconds[ours]} }")
done
seconds[bare]=$bare_total seconds[ours]=$our_total
ratio "this project's build: --observe / bare" ours bare '<=' 1.10
