# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, with its seeds in tests/fuzz/seeds/NAME/.
# `make fuzz-NAME` runs one for FUZZ_SECONDS, and `make fuzz` runs them all.
FUZZ_SECONDS ?= 600
FUZZ_FLAGS   := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ_NAMES   := $(FUZZ_SOURCES:tests/fuzz/%_fuzz.c=%)

$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	$(CHECKED_CLANG) $(HOST_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(BUILD)/fuzzed/user/kernel/program.o: $(PROGRAMS)

$(BUILD)/fuzzed/bloomwall.a: $(LIB_SOURCES:%.c=$(BUILD)/fuzzed/%.o)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(BUILD)/fuzzed/bloomwall.a
	@mkdir -p $(@D)
	$(CHECKED_CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(HOST_LIBS)

.PHONY: fuzzers fuzz
fuzzers: $(FUZZ_SOURCES:%.c=$(BUILD)/%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzz-%: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $(BUILD)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(BUILD)/corpus/$*- \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

-include $(patsubst %.c,$(BUILD)/fuzzed/%.d,$(LIB_SOURCES) $(FUZZ_SOURCES))
