# The pipeline of ./run, for make.
SHELL = bash
.SHELLFLAGS = -eo pipefail -c
.DELETE_ON_ERROR:
bams = $(patsubst %.fq,bam/%.bam,$(wildcard *.fq))

all.bam: $(bams)
	samtools merge -f --write-index $@ $^
bam/%.bam: %.fq ref.fa.bwt
	mkdir -p $(@D)
	bwa mem -R '@RG\tID:$*\tSM:$*' ref.fa $< | samtools sort -o $@
ref.fa.bwt: ref.fa
	bwa index $<
