# `make bench` runs every section, as root, and writes tables and plots to build/bench/.
#   SECTIONS="packet load"  run only these; tests/bench/sections/ has a file for each
#   MAX_ENTRIES=10000       limit the size of all lists; below 1M, runs are short and imprecise
#   LISTS=DIRECTORY         also measure the real lists in this directory
# `make bench-docs` copies the tables and plots from build/bench/ to docs/performance.md.
BENCH_TOOLS  := $(addprefix $(BUILD)/tests/bench/,keys traffic overfill driver.bpf.o)
BENCH_PYTHON := BLOOMWALL=$(BUILD)/bloomwall PYTHONPATH=tests python3 -B

$(BUILD)/tests/bench/driver.bpf.o: tests/bench/driver.bpf.c
	@mkdir -p $(@D)
	$(COMPILE_BPF) -c -o $@ $<

$(BUILD)/tests/bench/overfill: $(LIB_SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/tests/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(CFLAGS) -o $@ $^ $(HOST_LIBS)

.PHONY: bench bench-docs
bench: $(BUILD)/bloomwall $(BENCH_TOOLS) $(if $(filter release,$(or $(SECTIONS),release)),release)
	$(BENCH_PYTHON) -m bench $(SECTIONS) \
		$(if $(MAX_ENTRIES),--max-entries $(MAX_ENTRIES)) $(if $(LISTS),--lists $(LISTS))

bench-docs:
	$(BENCH_PYTHON) -m bench.update_docs
