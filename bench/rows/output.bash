seq 5000 >items
race 9 xargs='xargs -n1 -P2 /bin/echo <items >theirs' ours='run-task --each - -j2 /bin/echo < <(cat items) >ours'
sort -n ours | cmp - items
ratio "5,000 tasks that each print a line: --each / xargs" ours xargs '<=' 1
race 9 xargs='xargs -n1 -P2 /bin/echo <items | cat' ours='run-task --each - -j2 /bin/echo < <(cat items) | cat'
ratio "  into a pipe" ours xargs '<=' 1

# All the processes of the run are counted together.
held() {
  run-task --log held.jsonl run-task -j2 "$@" >/dev/null
  jq -s 'last.mem_bytes / 1e6' held.jsonl
}
row "1 GiB of held output, of two tasks: memory" "$(held --vary n=1,2 head -c 512M /dev/zero)" MB '<=' 64
mkfifo gate
row "  of 20,000 tasks behind a slow one" "$(held --vary n=1..20001 --keep-order \
  -c 'case {n} in 1) cat gate ;; 20001) : >gate ;; *) exec head -c 53700 /dev/zero ;; esac')" MB '<=' 64
