#!/usr/bin/env bats
# What --observe sees real programs use: an edit to that runs the task again, and an edit to anything else does not.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck disable=SC2119  # the count of runs_once is optional
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"
# shellcheck source=tests/observing.bash
source "$BATS_TEST_DIRNAME/observing.bash"

setup() {
  enter_project
  unset PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX PYTHONPATH
  echo unread >notes.txt
}

# The file is named only inside a script, so that nothing but --observe can know of it.
observe_script() {
  echo "$1" >script.sh
  observe sh script.sh
}

# follows FILE: the task runs once, runs again after an edit to that file, and not after an edit to another.
follows() {
  runs_once
  echo more >>notes.txt
  runs 0
  echo "${2:-more}" >>"$1"
  runs_once
  has "$messages" "${1#../}', which it was seen to use, has changed; --touch accepts"
}

python_project() {
  needs_command python3
  python=$(python3 -c 'import sys; print(sys.executable)')
  printf '%s\n' 'import json, model' 'print(json.dumps(model.WIDTH))' >train.py
  echo 'WIDTH = 1' >model.py
  echo 'unused = 1' >plot.py
  observe "$python" train.py
}

@test "an edited Python module runs its task again, whether or not its cache was fresh" {
  python_project
  follows model.py 'WIDTH = 22'
  [[ -d __pycache__ ]]
  echo '# Now model.py is only examined.' >>train.py
  runs_once
  same "$(printed)" ""
  last_record '.reads | index("model.py") and all(.[]; contains("__pycache__") | not)'
  echo 'WIDTH = 333' >model.py
  runs 1
  same "$(printed)" 333
  rm -r __pycache__
  echo 'unused = 2' >plot.py
  touch model.py
  runs 0
}

@test "so does one outside the task's directory, wherever Python keeps its cache" {
  python_project
  mkdir ../library
  mv model.py ../library
  export PYTHONPATH=$PWD/../library
  "$python" train.py
  follows ../library/model.py 'WIDTH = 22'
  export PYTHONPYCACHEPREFIX=$PWD/../caches
  "$python" train.py
  echo '# again' >>train.py
  follows ../library/model.py 'WIDTH = 333'
}

@test "a new Python module that shadows another runs the task again, and other new files do not" {
  python_project
  mkdir library
  mv model.py library
  export PYTHONPATH=library
  runs_once
  mkdir figures
  touch analyse.py results.csv library/other.py
  runs 0
  echo 'WIDTH = 2' >model.py
  runs 1
  has "$messages" "'model.py', which it was seen to use"
  same "$(printed)" 2
  rm model.py
  runs 1
  same "$(printed)" 1
  mkdir model
  echo 'WIDTH = 3' >model/__init__.py
  runs 1
  same "$(printed)" 3
  runs 0
}

@test "a new module counts if only the standard library imports it, or if its import has failed" {
  python_project
  printf '%s\n' 'try:' '    import overrides' 'except ImportError:' '    pass' 'import fractions' >>train.py
  runs_once
  echo 'print("overridden")' >overrides.py
  runs_once
  cp "$("$python" -c 'import numbers; print(numbers.__file__)')" . # fractions imports it
  runs_once
  has "$messages" "'numbers.py'"
}

@test "a search for installed packages does not make every new file count, but a script's own listing does" {
  python_project
  printf '%s\n' 'import importlib.metadata' 'importlib.metadata.entry_points()' >>train.py
  runs_once
  touch results.csv
  runs 0
  mkdir data
  printf '%s\n' 'from pathlib import Path' 'data = Path("data").resolve()' 'data.is_dir()' \
    'print(len(list(data.glob("*.csv"))))' 'import wave' >>train.py
  runs_once
  touch data/a.csv
  runs_once
  printf '%s\n' 'print(list(Path(__file__).parent.glob("*.csv")))' 'import uuid' >>train.py
  runs_once
  touch more.csv
  runs_once
}

@test "a task that writes beside its script between two imports is not run again by new files" {
  python_project
  echo 'late = 1' >late.py
  printf '%s\n' 'import os' 'os.utime(".", (1, 1))' 'import late' 'os.utime(".", (2, 2))' 'import wave' >>train.py
  runs_once
  touch results.csv
  runs 0
}

@test "an edited header runs gcc again, and so does a new one that comes earlier on the search path" {
  needs_command gcc
  mkdir first second
  printf '%s\n' '#include <stdio.h>' '#include <width.h>' 'int main() { printf("%d", WIDTH); }' >main.c
  echo '#define WIDTH 1' >second/width.h
  echo '#define OTHER 1' >second/other.h
  observe --output main gcc -Ifirst -Isecond main.c -o main
  follows second/width.h '// a remark'
  echo '// a remark' >>second/other.h
  touch first/unrelated.h
  runs 0
  echo '#define WIDTH 2' >first/width.h
  runs_once
  same "$(./main)" 2
  last_record '.reads == ["first/width.h", "main.c"] and (has("writes") | not)'
}

@test "an edited Perl module runs its script again" {
  needs_command perl
  mkdir lib
  echo 'package Model; sub width { 1 } 1;' >lib/Model.pm
  echo 'use lib "lib"; use Model; print Model::width();' >train.pl
  observe perl train.pl
  follows lib/Model.pm '# a remark'
}

@test "a new index runs bwa again, though the command names only the reference" {
  needs_command bwa
  printf '>one\n%s\n' ACGTTGCAAGGCTTAACCGGATCGATTAGCTAGCTAGGATCCGATCGGATATCGCGATATAGC >ref.fa
  printf '@read\n%s\n+\n%s\n' ACGTTGCAAGGCTTAACCGGATCGATTAGCTAGC IIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIIII >reads.fq
  bwa index -p index ref.fa
  observe --stdout out.sam bwa mem index reads.fq
  runs_once
  last_record '.reads | contains(["index.bwt", "index.sa", "index.pac", "index.ann", "index.amb"])'
  sed -i s/one/two/ ref.fa
  runs 0
  bwa index -p index ref.fa
  runs_once
  grep -q SN:two out.sam
}

@test "a static program is seen, however it opens a file" {
  mkdir data
  echo 1 >data/file
  for way in 'open data/file' 'read-write data/file' 'openat data file' 'openat2 data/file' 'fchdir data file' \
    'thread data/file' 'exec-in-thread data/file'; do
    observe_script "exec file-user $way"
    follows data/file
    last_record '(.reads | index("data/file")) and (has("writes") | not)'
  done
}

@test "children are followed into other directories, and through /proc" {
  mkdir -p a/b
  echo 1 >a/file
  for script in '(cd a/b && cat ../file) | cat' 'cd a; cat /proc/self/cwd/file' 'exec 7<a; cat /dev/fd/7/file' \
    'sh -c "cat a/file &" | cat'; do
    observe_script "$script"
    follows a/file
  done
}

@test "a link counts, and so does what it leads to" {
  mkdir v1 v2
  echo 1 >v1/file
  echo 2 >v2/file
  for script in 'cat current/file' 'cat "$(realpath current/file)"' 'cat current/../current/file'; do
    ln -sfn v1 current
    observe_script "$script"
    follows v1/file
    ln -sfn v2 current
    runs_once
    has "$messages" "'current'"
  done
}

@test "a file is seen through the task's own links and renames" {
  echo 1 >file
  for script in 'ln -s file link; cat link; rm link' 'ln file twin; cat twin; rm twin' \
    'mv file away; cat away; mv away file' 'echo >temporary; mv temporary ..; cat file'; do
    observe_script "$script"
    follows file
  done
}

@test "what the task writes is no input, and what it only uses for a while is not recorded" {
  observe_script 'echo 1 >>table; cat table; echo >draft; mv draft final; cat final; echo >scratch; cat scratch; rm scratch
    mkdir stage; echo >stage/a; rm -rf kept; mv stage kept; cat kept/a'
  runs_once
  last_record '.writes == ["final", "kept", "table"] and .reads == ["script.sh"]'
  echo edit | tee -a table final kept/a
  runs 0
}

@test "an edit during the run is seen even if it keeps the file's size and time, and chmod or a link is none" {
  for size in 10 2M; do
    truncate -s $size data && touch -d 2020-01-01 data
    observe_script 'cat data >/dev/null; [ ! -e ../gate ] || { echo >../has-read; cat ../gate; }'
    mkfifo ../gate ../has-read
    resume 2>../said &
    cat ../has-read
    printf x 1<>data && touch -d 2020-01-01 data
    echo >../gate
    wait $!
    has "$(cat ../said)" "'data' changed while"
    rm ../gate ../has-read log data
  done
  echo text >data
  observe_script 'cat data; chmod 644 data; ln data ../twin; rm ../twin'
  runs_once
}

@test "an interpreter that only a #! line names is seen" {
  cp "$(command -v sh)" own-shell
  printf '%s\n' "#!$PWD/own-shell" true >tool
  chmod +x tool
  observe_script ./tool
  follows own-shell
}

@test "a file that the task only examined counts, and so does one that it did not find near its directory" {
  echo 1 >sized
  echo 1 >../outside
  observe_script "stat -c %s sized ../outside; [ ! -e flag ] || echo flagged; cat $BATS_TEST_TMPDIR/far 2>/dev/null || true"
  follows sized
  echo more >>../outside
  runs_once
  touch ../far
  runs 0
  touch flag
  runs 1
  has "$(printed)" flagged
  rm flag
  runs 1
  lacks "$(printed)" flagged
}

@test "a file that the task can do without has changed when it has gone" {
  echo 'width=2' >local.cfg
  observe_script 'width=1; [ ! -f local.cfg ] || . ./local.cfg; echo $width'
  runs_once
  rm local.cfg
  runs 1
  same "$(printed)" 1
  runs 0
}

@test "a link counts even where it leads into a declared input" {
  mkdir ref
  echo 1 | tee ref/v1 ref/v2
  ln -s ref/v1 current
  echo 'cat current' >script.sh
  observe --input ref sh script.sh
  runs_once
  ln -sfn ref/v2 current
  runs_once
}

@test "a new module counts in a namespace package, and on the path outside the task's directory" {
  python_project
  mkdir ../library
  export PYTHONPATH=$BATS_TEST_TMPDIR/library
  printf '%s\n' 'import shlex' 'try: import extras.more' 'except ImportError: pass' >>train.py
  runs_once
  mkdir extras
  touch extras/more.py
  runs_once
  touch ../library/shlex.py
  runs_once
}

@test "a wildcard in a script is followed as files come and go" {
  mkdir data
  echo a >data/a.txt
  observe_script 'cat data/*.txt'
  follows data/a.txt
  echo b >data/b.txt
  runs_once
  rm data/a.txt
  runs 1
  same "$(printed)" b
  touch data/.b.txt.swp
  runs 0
  touch unread.csv
  observe_script 'echo *.csv data/*'
  runs_once
  rm unread.csv
  runs_once
  rm -r data
  runs_once
}

@test "a file that has been archived is no change, until it comes back as another" {
  echo 1 >raw
  observe_script 'cat raw'
  runs_once
  rm raw
  runs 0
  echo 2 >raw
  runs_once
}

@test "a file that is edited after the task has read it is said at once, and runs the task again" {
  mkfifo ../read ../edited
  echo 1 >file
  observe_script 'cat file; [ -e ../again ] || { echo >../read; cat ../edited; }'
  { cat ../read && echo 2 >file && echo >../edited; } 3>&- &
  runs 1
  has "$messages" "'file' changed while it ran, so the next --resume runs it again"
  touch ../again
  runs 1
  same "$(printed)" 2
  runs 0
}

@test "a project that is moved or copied runs nothing, and then follows its own files" {
  mkdir ../library ../../old
  echo 1 | tee file ../library/file
  observe_script 'cat "$PWD/file" ../library/file'
  runs_once
  cp -r ../project ../library ../../old
  mv ../../old "$BATS_TEST_TMPDIR/new"
  cd "$BATS_TEST_TMPDIR/new/project"
  runs 0
  echo 2 >../library/file
  runs_once
  echo 2 >file
  runs_once
}

@test "paths are the task's own under --cwd, and a staged file's neighbours are the real ones" {
  mkdir work
  echo 1 | tee work/ref work/ref.index
  observe --cwd work --stage ref sh -c 'cat "$1" "$1.index"; [ ! -e "$1.extra" ] || echo extra' sh ref
  runs_once
  last_record '.reads == ["ref.index"]'
  echo 2 >work/ref.index
  runs_once
  touch work/ref.extra
  runs_once
}

@test "a file that is read under another root or mount is known by our path" {
  unshare -rm true || skip "needs user namespaces"
  mkdir data mount
  echo 1 >data/file
  observe_script 'unshare -r file-user chroot data /file'
  follows data/file
  observe_script 'unshare -rm sh -c "mount --bind data mount && cat mount/file"'
  follows data/file
  last_record '.reads | index("mount/file") | not'
}

@test "very many files make a bounded record, and an edit to any of them still runs the task again" {
  mkdir -p data/{1..3}
  for part in 1 2 3; do (cd "data/$part" && seq 1500 | xargs touch); done
  echo 1 >settings
  observe_script 'cat settings; find data -type f | xargs cat; mkdir -p out; cd out; seq 1500 | xargs touch'
  follows settings
  last_record '(.reads | length) < 20 and .writes == ["out"] and (tojson | length) < 10000'
  echo 1 >data/2/777
  runs_once
  has "$messages" "'data/2'"
  rm data/3/5
  runs_once
}

@test "names that are no text are followed" {
  name=$'odd \xff\n"name'
  echo 1 >"$name"
  observe_script 'cat odd*'
  runs_once
  echo 2 >"$name"
  runs_once
}
