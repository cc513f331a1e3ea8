# On the stand-in NVML of the tests, so the driver's own cost is not in these figures.
# shellcheck disable=SC2016,SC2154  # for jq and the tasks' shells; bench/run sets $build
on_fake_gpus() { FAKE_GPUS=$PWD LD_LIBRARY_PATH=$build/testbin/nvml-new "$@"; }
printf 'GPU-%s 40960 A100\n' aaaa bbbb cccc >cards

# The inner run-task's cost, its helper's included, is what the outer one sees beyond the task.
on_fake_gpus run-task --log outer.jsonl run-task --gpus 1 --log inner.jsonl sh -c 'echo "GPU-aaaa $$ 900 50" >use; exec sleep 20'
cost=$(jq -s 'map(.user_us + .sys_us) as $cpu | select(.[0].gpu_busy > 0) | 100 * ($cpu[1] - $cpu[0]) / .[0].wall_us' inner.jsonl outer.jsonl)
row "sampling a GPU task: share of a core" "${cost:?}" % '<=' 1

# Each task writes when it begins and ends. A tenth kill their run-task or their supervisor, and so die holding.
cat >task <<'END'
echo "$1 $CUDA_VISIBLE_DEVICES" >>changes
sleep 0.002
echo "-$1 $CUDA_VISIBLE_DEVICES" >>changes
case $2 in
  0) kill -KILL $PPID && exec sleep 600 ;;
  1) read -r _ _ _ wrapper _ </proc/$PPID/stat && kill -KILL "$wrapper" && exec sleep 600 ;;
esac
END
awk 'BEGIN { srand(1); for (i = 0; i < 20000; i++) {
  size = rand() < 0.2 ? 40 : int(rand() * 25) + 1
  printf "--gpus %d --gpu-mem %dG sh task %d %d\n", rand() < 0.1 ? 2 : 1, size == 40 ? 0 : size, size, rand() * 20 } }' |
  on_fake_gpus xargs -L1 -P16 sh -c 'run-task --log leases.jsonl "$@"; exit 0' sh 2>/dev/null
read -r leases most < <(awk '{ leases += $1 > 0; for (i = split($2, gpus, ","); i > 0; i--) if ((held[gpus[i]] += $1) > most) most = held[gpus[i]] }
  END { print leases, most }' changes)
row "leases granted, of 20,000" "$leases" '' '>=' 20000
row "  the most that was held of a 40 GiB card" "$most" G '<=' 40
