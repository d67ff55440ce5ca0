# The build with ASan, UBSan and LeakSanitizer.
#   make unit-tests  links each tests/unit/NAME_test.c, a cmocka program, with it
#   make sanitized   links build/sanitized/bloomwall, for the end-to-end tests
SANITIZE     := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/user/kernel/program.o: $(PROGRAMS)
$(BUILD)/sanitized/tests/unit/map_descriptors_test.o: $(PROGRAMS)

$(BUILD)/sanitized/bloomwall.a: $(LIB_SOURCES:%.c=$(BUILD)/sanitized/%.o)
	rm -f $@ && $(AR) qcs $@ $^

# With GCC's shared runtimes, UBSan ignores the log_path option.
$(BUILD)/sanitized/bloomwall: $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
	$(CC) $(SANITIZE) -static-libasan -static-libubsan -o $@ $^ $(HOST_LIBS)

$(BUILD)/tests/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/bloomwall.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(HOST_LIBS) -lcmocka

.PHONY: unit-tests sanitized
unit-tests: $(UNIT_SOURCES:%.c=$(BUILD)/%)
sanitized: $(BUILD)/sanitized/bloomwall

-include $(patsubst %.c,$(BUILD)/sanitized/%.d,$(SOURCES) $(UNIT_SOURCES))
