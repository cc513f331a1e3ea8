#!/usr/bin/env bats
# Numbered files, groups of rows, resources from a row, outputs as handles, and archived inputs.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

task() { run-task --print-tasks "$@"; }
# Prints the commands that a dry run shows, with a bar between two.
planned() { run-task --dry-run "$@" | cut -f 2- | paste -sd '|'; }
ran() { touch ran && sort ran | words && rm ran; }

units() {
  printf '%s\n' sample,lane,fq,patient b,1,b1.fq,p a,2,a2.fq,q 'a,1,a 1.fq,q' >units.csv
  for fq in b1.fq a2.fq 'a 1.fq'; do echo "$fq" >"$fq"; done
}

lanes() {
  { task --table units.csv --name align --input '{fq}' --temp 'lanes/{sample}.{lane}' \
      -c 'echo {sample}.{lane} >>ran; cat {inputs.1} >{outputs}'
    task --table units.csv --group-by sample --name merge --input 'lanes/{sample}.{lane}' --output 'bam/{sample}' \
      -c 'echo {sample} >>ran; cat {inputs} >{outputs}'
  } | run-task --graph - --log log --resume "$@"
}

@test "a numbered placeholder stands for the files of one option, in every mode" {
  touch a1 a2 ref
  given=(--input 'a*' --input ref --output x --temp y)
  expected='echo ref a1 a2 y x a1 a2 ref'
  command=(echo '{inputs.2}' '{inputs.1}' '{outputs.2}' '{outputs.1}' '{inputs.1-2}')
  same "$(planned "${given[@]}" "${command[@]}")" "$expected"
  same "$(planned --vary n=1 "${given[@]}" "${command[@]}")" "$expected"
  same "$(task --name t "${given[@]}" "${command[@]}" | planned --graph -)" "$expected"
  same "$(planned --input 'a*' --input a1 --input '*2' echo '{inputs.1}' / '{inputs.3}' / '{inputs}')" "echo a1 a2 / a2 / a2 a1"
  touch 'a 3'
  run-task --log log --input 'a*' --input ref --output x -c 'printf "%s\n" {inputs.1} >{outputs.1}'
  same "$(paste -sd/ x)" "a 3/a1/a2"
}

@test "an argument that has text beside a placeholder for files is repeated for each, in a script as in words" {
  touch a1 'a 2' ref
  files=(run-task --log log --input 'a*' --input ref)
  want=$'-I=a 2\n-I=a1\na 2.bai\na1.bai\nref.fai'
  same "$("${files[@]}" printf '%s\n' '-I={inputs.1}' '{inputs.1}.bai' '{inputs.2}.fai')" "$want"
  same "$("${files[@]}" -c 'printf "%s\n" -I={inputs.1} {inputs.1}.bai {inputs.2}.fai')" "$want"
  # shellcheck disable=SC2016  # the task's shell expands it
  same "$("${files[@]}" -c 'echo "$(echo -I={inputs})" "all: {inputs}"')" "-I=a 2 -I=a1 -I=ref all: a 2 a1 ref"
  fails 125 "joins two lists of files in one word" "${files[@]}" -c 'echo {inputs}:{inputs.1}'
}

@test "a number that no file has, or that a graph's own options would shift, is refused before anything runs" {
  touch a
  fails 1 "there is no {inputs.2}: the task declares 1 input" run-task --vary n=1 --input a echo '{inputs.2}'
  fails 125 "there is no {outputs.0}" run-task --log log --output o touch '{outputs.0}'
  { task --name first touch first; echo '{"name":"t","inputs":["a"],"cmd":["cat","{inputs.2}"]}'; } >tasks
  fails 1 "tasks:2: there is no {inputs.2}" run-task --graph tasks
  fails 1 "{inputs.2} would count the files that --graph's options add" run-task --graph tasks --input a
  [ ! -e first ]
}

@test "swapping two outputs runs a task that numbers them again" {
  step() { run-task --log log --resume --name t --output "$1" --output "$2" -c 'echo 1 >{outputs.1}; echo 2 >{outputs.2}'; }
  step x y
  step y x
  same "$(cat x y | words)" "2 1"
}

@test "an empty cell declares no file, and the other files keep their numbers" {
  printf '%s\n' sample,r1,r2 a,a1,a2 b,b1, c,, >sheet
  mkdir reads && touch a1 a2 b1 ref reads/{a1,a2,b1}
  same "$(planned --table sheet --input '{r1}' --input '{r2}' --input ref echo '{inputs.3}' '{inputs.1}' '{inputs.2}')" \
    "echo ref a1 a2|echo ref b1|echo ref"
  same "$(planned --table sheet --input 'reads/{r1}' --input 'reads/{r2}' echo '{inputs}' '{inputs.2}' '{cpus}')" \
    "echo reads/a1 reads/a2 reads/a2 1|echo reads/b1 1|echo 1"
  fails 1 "an empty value turns the path 'out/{r2}' into 'out/'" run-task --table sheet --output 'out/{r2}' true
  for place in '{outputs}' '{outputs.1}'; do
    fails 1 "sheet:3: an empty value leaves $place with no file" \
      run-task --table sheet --input ref --output '{r2}' sort -o "$place" '{inputs}'
  done
}

@test "a group has its rows in the table's order, and each word is repeated whole" {
  units
  grouped() { planned --table units.csv --group-by Sample "$@"; }
  same "$(grouped echo '{sample}' '{lane}:{fq/.}' end)" "echo b 1:b1 end|echo a 2:a2 '1:a 1' end"
  same "$(grouped --input '{fq}' --input units.csv echo '{inputs.2}' '{inputs.1}')" \
    "echo units.csv b1.fq|echo units.csv a2.fq 'a 1.fq'"
  run-task --table units.csv --group-by sample -c 'lane=x; printf "%s\n" I={lane}:"{fq}" ${lane} "lanes {lane}" >{patient}.out'
  same "$(paste -sd/ q.out)" "I=2:a2.fq/I=1:a 1.fq/x/lanes 2/lanes 1"
  task --table units.csv --group-by sample --output '{patient}/{sample}' --dep 'align-{lane}' true >tasks
  holds tasks 'map([.name, .outputs, .deps]) == [["sample=b", ["p/b"], ["align-1"]], ["sample=a", ["q/a"], ["align-2", "align-1"]]]'
  holds tasks '.[1].categories == {"sample": "a", "patient": "q"}'
  same "$(planned --table units.csv --group-by patient,sample --vary k=1,2 echo '{sample}{k}' '{lane}')" \
    "echo b1 1|echo b2 1|echo a1 2 1|echo a2 2 1"
}

@test "in a script, the innermost argument is repeated, and nothing that can take only one value" {
  printf '%s\n' 'key,the lane' k,1 k,2 >sheet
  script() { task --table sheet --group-by key -c "$1" | jq -r .cmd; }
  same "$(script 'rm $(pwd)/{the lane} "raw data"/{the lane};')" 'rm $(pwd)/1 $(pwd)/2 "raw data"/1 "raw data"/2;'
  same "$(script 'n=$(cat {the lane}|wc -l) diff <(cat {the lane}) I={the lane}')" 'n=$(cat 1 2|wc -l) diff <(cat 1 2) I=1 I=2'
  for code in 'echo > $(pwd)/{the lane}' 'echo >| {the lane}' 'echo >&{the lane}' $'echo > \\\n  {the lane}' \
    'F="{the lane}"; cat $F' 'if true; then F={the lane}; fi' 'env F={the lane} true' 'true; {the lane}' \
    'echo `cat {the lane}`' $'cat <<END\na {the lane}\nEND'; do
    fails 1 "the rows of this group differ in {the lane}" run-task --table sheet --group-by key -c "$code"
  done
}

@test "a group is refused where one value is needed and its rows differ, or where a row has no key" {
  units
  for place in '--stdout {lane}.txt true' '--name {lane} true' '--cpus {lane} true'; do
    read -ra words <<<"$place"
    fails 1 "the rows of this group differ in {lane}" run-task --table units.csv --group-by sample "${words[@]}"
  done
  fails 1 "units.csv:3: the rows of this group differ" run-task --table units.csv --group-by sample -c 'echo > {lane}'
  fails 1 "the rows of this group differ" run-task --table units.csv --group-by sample sh -c 'echo {lane}'
  fails 1 "--group-by: 'smaple' names no column" run-task --table units.csv --group-by smaple echo '{lane}'
  fails 2 "--group-by goes with --table" run-task --vary a=1 --group-by a true
  fails 1 "5: 'A' differs from the group of line 3 only in letter case" \
    run-task --table <(cat units.csv && echo A,3,a3.fq,q) --group-by sample echo '{lane}'
  echo ,3,a3.fq,q >>units.csv
  fails 1 "units.csv:5: the row has no 'sample'" run-task --table units.csv --group-by sample echo '{lane}'
}

@test "a group's result follows the lanes that are added, dropped and reordered" {
  units
  lanes
  same "$(ran)/$(words <bam/a)" "a a.1 a.2 b b.1/a2.fq a 1.fq"
  echo b2.fq >b2.fq && echo b,2,b2.fq,p >>units.csv
  lanes
  same "$(ran)/$(words <bam/b)" "b b.1 b.2/b1.fq b2.fq"
  sed -i '/^a,2/d' units.csv
  lanes
  same "$(ran)/$(words <bam/a)" "a a.1/a 1.fq"
  sed -i '2{h;d};$G' units.csv
  lanes
  same "$(ran)/$(words <bam/b)" "b b.1 b.2/b2.fq b1.fq"
  lanes
  same "$(ran)" ""
}

@test "each row asks for its own resources, and an empty cell for none" {
  printf '%s\n' sample,n,mem,wall,queue,image a,2,1G,1h,long,x b,,,,, >sheet
  task --table sheet --cpus '{n}' --mem '{mem}' --time '{wall}' --timeout '{wall}' --slurm-arg '--partition={queue}' \
    --wrap 'env IMAGE={image}' echo '{sample}' '{cpus}' >tasks
  task --name sample=a --cpus 2 --mem 1G --time 1h --timeout 1h --slurm-arg --partition=long --wrap 'env IMAGE=x' \
    echo a 2 >expected
  task --name sample=b echo b 1 >>expected
  same "$(jq -c 'del(.categories, .numerics)' tasks)" "$(jq -c . expected)"
  fails 1 "" run-task --each - --timeout '{}' --log - sh -c 'sleep 600' <<<0.1
  same "$(jq -r .status <<<"$output")" timeout
  holds <(task --table sheet --slurm-arg -p --slurm-arg '{queue}' --slurm-arg --exclusive echo '{sample}') \
    'map(.slurm_args) == [["-p", "long", "--exclusive"], ["--exclusive"]]'
  same "$(printf 'sample,cpus\nb,\n' | planned --table - --cpus '{cpus}' echo '{cpus}')" "echo 1"
  holds <(echo x | task --each - --wrap 'xargs -I{}' echo) '.[0].wrap == ["xargs", "-I{}"]'
  echo c,1,lots,1h,, >>sheet
  fails 1 "sheet:4: --mem: " run-task --table sheet --mem '{mem}' echo '{sample}'
  fails 1 "--mem: " run-task --table sheet --mem '{memory}' echo '{sample}'
  fails 125 "--mem takes a placeholder only with" run-task --mem '{mem}' true
}

@test "another request in the sheet runs nothing again" {
  printf '%s\n' sample,mem a,10M >sheet
  for mem in 10M 20M; do
    sed -i "s/10M/$mem/" sheet
    run-task --table sheet --mem '{mem}' --log log --resume -c 'echo {sample} >>ran'
  done
  same "$(ran)" a
}

@test "--only, --skip and --redo take an output's path, in any spelling, or a pattern of them" {
  units
  lanes --only ./bam/b
  same "$(ran)" "b b.1"
  lanes --skip "$PWD/lanes/a.1"
  same "$(ran)" "a.2"
  lanes
  same "$(ran)" "a a.1"
  lanes --redo 'bam/*'
  same "$(ran)" "a a.1 a.2 b b.1"
  fails 2 "--only: 'b1.fq' is no task" lanes --only b1.fq
  fails 2 "--redo: 'bam/b/typo' is no task" lanes --redo bam/b/typo
  for redo in o o other; do run-task --log log --resume --redo $redo --name t --output o -c 'echo t >>ran; touch o'; done
  same "$(ran)" "t t"
}

@test "an input may be archived until its reader must run, and nothing is lost then" {
  units
  lanes && rm ran
  mkdir archive && mv a2.fq archive
  lanes
  same "$(ran)" ""
  echo edited >b1.fq
  lanes
  same "$(ran)" "b b.1"
  echo edited >'a 1.fq'
  fails 1 "its input 'a2.fq' is absent, and no task makes it" lanes
  same "$(ran)/$(words <bam/a)" "/a2.fq a 1.fq"
  echo other >a2.fq
  lanes
  same "$(words <bam/a)" "other edited"
}

@test "one command is up to date after it has consumed its input" {
  echo precious >a
  for _ in 1 2; do run-task --log log --resume --name t --input a --output a.gz gzip a; done
  fails 125 "its input 'a' is absent" run-task --log log --resume --name t --input a --output a.gz gzip -9 a
  same "$(zcat a.gz)" precious
}

@test "a task that uses {cpus} and asks for more than there are gets all that there are" {
  all=$(nproc)
  same "$(run-task --cpus 4000 --output x --log log -c 'echo {cpus}; touch x')" "$all"
  same "$(run-task --cpus 4000 --vary n=1 echo '{cpus}')" "$all"
  printf '%s\n' name,cpus a,4000 >rows.csv
  same "$(run-task --table rows.csv --cpus '{cpus}' echo '{name}' '{cpus}')" "a $all"
  same "$(task --name t --cpus 4000 --output y -c 'echo {cpus}; touch y' | run-task --graph - --log log)" "$all"
  holds log "all(.[]; .requested.cpus == $all)"
  fails 1 "4000 CPUs" run-task --cpus 4000 --vary n=1 true
}
