#!/usr/bin/env bats
# --table, on sample sheets as people keep them.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# reads TEXT EXPECTED WORD...: the sheet gives tasks with these words. What run-task says is left in the file `said`.
reads() {
  printf '%b' "$1" >sheet
  run-task --table sheet --print-tasks echo "${@:3}" >tasks 2>said || { cat said >&2 && false; }
  same "$(jq -r '.cmd[1:] | join("|")' tasks | words)" "$2"
}

# refuses TEXT MESSAGE WORD...
refuses() {
  printf '%b' "$1" >sheet
  fails 1 "$2" run-task --table sheet echo "${@:3}"
  same "$output" ""
}

illumina_2() {
  printf '%s\n' '[Header],,' FileFormatVersion,2, ,, '[BCLConvert_Data],,' Sample_ID,Index,Index2 s1,AC,TT s2,CC,GA ,, \
    '[Cloud_Settings],,' GeneratedVersion,1.3, ,, '[Cloud_Data],,' Sample_ID,ProjectName,LibraryName s1,p,l1 s2,p,l2
}

@test "a row that is commented out is no task, and is counted" {
  reads 'sample,fq\nA,a\n#B,b\nC,c\n  #D,d\n' 'A C' '{sample}'
  has "$(cat said)" "sheet:3: passing over 2 rows commented out with #"
}

@test "remarks may hold anything, anywhere" {
  reads '# one; two; "three\nsample,fq\n# a, b\nA,a#1\n"# saved, by Excel",\nB,#b\n## end\n' 'A|a#1 B|#b' '{sample}' '{fq}'
  same "$(cat said)" ""
  reads '# sample, then its reads\nsample,fq\nA,a\n' A '{sample}'
  reads '#sample,old\nsample,fq\nA,a\n' A '{sample}'
}

@test "a # row that could be data is refused, until it is quoted" {
  refuses 'colour,n\nred,1\n#ff0000,2\n' "sheet:3: '#ff0000' could be a value" '{colour}'
  refuses 'issue\n#1\n#2\n' "sheet:2: '#1' could be a value" '{issue}'
  refuses 'id,n\nA,1\n#N/A,2\n' "sheet:3: '#N/A' could be a value" '{id}'
  reads 'colour,n\nred,1\n"#ff0000",2\n' 'red #ff0000' '{colour}'
  reads '"id","n"\n"#B","2"\n' '#B' '{id}'
  has "$(cat said)" "sheet:2: taking a quoted # for a value"
}

@test "a header may start with #" {
  reads "$(seq -f '##contig=<ID=%g,length=1>' 3000)"'\n#CHROM\tPOS\tINFO\n1\t5\tA=1;B=2\n' '1|A=1;B=2' '{CHROM}' '{info}'
  reads '#SampleID\tsite\n#q2:types\tcategorical\nA\tgut\n' A '{sample-id}'
  reads '#sample,fq\nA,a\n' 'A|A|1' '{sample}' '{#sample}' '{#}'
  holds tasks '.[0] | .name == "sample=A" and .categories == {sample: "A", fq: "a"}'
  reads '#,sample\n7,A\n' A '{sample}'
}

@test "a # line that could be the header or a comment is refused" {
  refuses '# columns: id, sample\nsample,fq\nA,a\n' "sheet:1: this line or line 2 could be the header" '{sample}'
  refuses '#sample,fq\nA,a\nB,b\n' "sheet:1: this line or line 2 could be the header" '{}'
  refuses '# sample\nid,fq\nA,a\n' "sheet:1: this line could be a comment" '{sample}'
}

@test "the section that has the headings in use is read, and no other" {
  reads "$(illumina_2)" 's1|AC s2|CC' '{Sample_ID}' '{Index}'
  same "$(cat said)" ""
  reads "$(illumina_2 | tr , ';')" 's1|l1 s2|l2' '{Sample_ID}' '{LibraryName}'
  version_1='[Header]\nIEMFileVersion,4\nDescription,May\n\n[Reads]\n151\n\n[Data]\nSample_ID,Description\ns1,gut\n'
  reads "$version_1" gut '{Description}'
  reads "$version_1" Sample_ID=s1,Description=gut '{}'
  refuses "$version_1" "{Sampel_ID} names no column; there are Sample_ID, Description" '{Sampel_ID}'
  reads 'tag\n[a]\nb\n' '[a] b' '{tag}'
}

@test "sections that the headings do not choose between are refused" {
  refuses "$(illumina_2)" "sheet:13: [Cloud_Data] and [BCLConvert_Data] (line 5) both have" '{Sample_ID}'
  refuses "$(illumina_2)" "both have" '{Index}' '{ProjectName}'
  refuses "$(illumina_2)" "sheet:1: the sheet has sections" '{}'
  refuses "$(illumina_2)" "sheet:1: [Header] starts a section" '{1}' '{2}'
}

@test "a header of one column means one column" {
  reads 'ftp\na;b\nc;d\ne,f\n"g,h"\n' 'a;b c;d e,f g,h' '{ftp}'
  reads 'ftp,,\na;b,,\n' 'a;b' '{ftp}'
  reads 'Sample\nsample,fq\nA,a\n' A '{sample}'
  refuses 'ftp\na\tb\n' "sheet:2: the row has 2 fields, and the header 1" '{ftp}'
}

@test "a TSV's cell keeps the quotes that do not enclose it" {
  reads 'id\tnote\nA\t5" disk\nB\t"big" one\nC\t"a ""b"""\nD\t"open\nE\tx\n' '5" disk "big" one a "b" "open x' '{note}'
  reads 'id\tnote\nA\t"two\n#lines"\nB\tx\n' 'two #lines x' '{note}'
  refuses 'id\tnote\nA\t"\nB\t"\n' "sheet:2: the quotes here and on line 3" '{note}'
  refuses 'id,note\nA,"big" one\n' "sheet:2: text follows a closing quote" '{note}'
}

@test "numbers are the columns of a sheet with no header" {
  reads 'a\tx/b.fq\n# c\nc,d\te;f.fq\n' 'b|a e;f|c,d' '{2/.}' '{1}'
  reads 'a,b,\nc,d,e\n' 'b d' '{2}'
  reads 'a;1,5\nb;2\n' '1,5 2' '{2}'
  reads 'a b\nc\n' 'a b c' '{1}'
  reads '1,2\n3,4\n' '2|{-2} 4|{-2}' '{2}' '{-2}'
  fails 1 "there is no {-1}" run-task --table <(echo 1,2) echo '{2}' '{-1}'
  printf 'k,1\n' >sheet
  same "$(run-task --table sheet --vary k=7 -c 'set -- x; echo {1} {k} ${1} | awk "{print}"')" "k 7 x"
}

@test "numbered columns name a task, and are neither numerics nor categories" {
  reads 'a,2,x\n' '2|a' '{2}' '{1}'
  holds tasks '.[0] | .name == "1=a,2=2" and .numerics == null and .categories == null'
}

@test "a number is no column beside a heading or {}" {
  reads 'id,n\nA,1\n' 'A|x{2}' '{id}' 'x{2}'
  reads 'id,n\nA,1\n' 'id=A,n=1|x{2}' '{}' 'x{2}'
  reads 'id,1\nA,x\n' 'A|x' '{id}' '{1}'
  reads 'id,2024\nA,x\n' x '{2024}'
}

@test "a sheet with no header is refused where its columns are in doubt" {
  refuses 'a;1,5\nb;2,5\n' "sheet:1: commas or semicolons could separate" '{1}' '{2}'
  reads 'sep=;\na;1,5\nb;2,5\n' '1,5 2,5' '{2}'
  refuses 'a;b\nc;d\n' "sheet:1: the ; could separate columns or be part of {1}" '{1}'
  refuses 'a,b\nc,d\n' "sheet:1: the row has 2 fields between tabs, commas or semicolons, and the task uses {3}" '{3}'
  refuses 'a,b\nc\n' "sheet:2: the row has 1 field, and another 2" '{1}'
  refuses 'Samples of May,\na,b\n' "sheet:1: this could be a row or a title" '{1}' '{2}'
  reads 'Values,\na,b\n' 'Values a' '{1}'
  has "$(cat said)" "sheet:1: taking this for a row"
}

@test "a note or a second header is no task" {
  refuses 'id,fq\nA,a\n,\nchecked,\n' "sheet:4: this could be a row or a note" '{id}'
  refuses 'id\nA\n\nChecked in May\n' "sheet:4: this could be a row or a note" '{id}'
  refuses 'id,fq\nA,a\nChecked in May\n' "put # before a title or a note" '{id}'
  refuses 'id,fq\nA,a\nid,fq\nB,b\n' "sheet:3: this could be a row or another header" '{id}'
  refuses 'Sample, May\nsample,fq\nA,a\n' "sheet:2: this could be a row or another header" '{sample}'
  refuses 'Project,X\n\nid,project\nA,p\n' "sheet:3: this could be a row or another header" '{project}'
  reads 'id,fq\nA,a\nChecked in May,\n' 'A Checked in May' '{id}'
  has "$(cat said)" "sheet:3: taking this for a row"
  reads 'sample,type\nA,sample\n\nB,blank\nC,\n' 'A B C' '{sample}'
  same "$(cat said)" ""
}

@test "keys that may be two spellings of one name are refused, and so is a total" {
  for other in liver. ｌｉｖｅｒ $'Zoe\xcc\x81'; do
    printf '%s\n' sample,lane liver,1 Zoé,1 "$other,2" >units.csv
    fails 1 "units.csv:4: '$other' differs from the group of line" run-task --table units.csv --group-by sample echo '{lane}'
  done
  printf '%s\n' sample,lane,reads a,1,10 b,2,20 Total,,30 >units.csv
  fails 1 "units.csv:4: this could be a row or a total" run-task --table units.csv echo '{sample}'
  sed -i 's/Total/"Total"/' units.csv
  same "$(run-task --table units.csv --keep-order echo '{sample}' | words)" "a b Total"
}

@test "an empty cell does not turn a pattern into one for every file" {
  mkdir reads && touch reads/a_1.fq reads/b_1.fq
  printf '%s\n' r1,r2 a_1, >units.csv
  same "$(run-task --table units.csv --input 'reads/{r1}*' --input 'reads/{r2}*' echo '{inputs}')" reads/a_1.fq
}
