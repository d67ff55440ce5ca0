VERSION := 0.1.0

BUILD      ?= build
CLANG      ?= clang-22
BPFTOOL    ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS     ?= -O2 -g

# ON_DEMAND libraries are loaded with dlopen(), because linking them would add 5 ms to every
# command: see user/util/library.h. Each also needs an entry in packaging/deb/control.
LINKED    := libxdp libbpf jansson libmnl libxxhash inih zlib
ON_DEMAND := libarchive libcap libcurl libidn2 libmicrohttpd libpcap libpsl

WARNINGS   := -Wall -Wextra -Werror
HOST_FLAGS := -std=gnu23 -pthread -fno-strict-aliasing $(WARNINGS) -D_GNU_SOURCE \
	      -DVERSION='"$(VERSION)"' -Iuser -Ibpf --embed-dir=$(BUILD)/bpf \
	      $(shell $(PKG_CONFIG) --cflags $(LINKED) $(ON_DEMAND))
HOST_LIBS  := -pthread -lm $(shell $(PKG_CONFIG) --libs $(LINKED))
BPF_FLAGS  := -target bpf -mcpu=v3 -std=gnu23 -O2 -g -ffreestanding -fno-strict-aliasing \
	      $(WARNINGS) -Ibpf -idirafter /usr/include/$(shell uname -m)-linux-gnu

# $(call require_compiler,VARIABLE,CONDITION,DESCRIPTION) expands to the command in VARIABLE if its
# preprocessor evaluates CONDITION as true, and stops make otherwise.
require_compiler = $(if $(shell printf '\043if $(2)\nyes\n\043endif\n' | $($(1)) -E -P -),$($(1)),\
	$(error unsupported compiler $(1)=$($(1)): set $(1) to $(3) or later))

# Each compiler is checked once, at its first use, so `make clean` needs neither.
CHECKED_CC    = $(eval CHECKED_CC := $(call require_compiler,CC,__GNUC__ >= 16,GCC 16))$(CHECKED_CC)
CHECKED_CLANG = $(eval CHECKED_CLANG := \
	$(call require_compiler,CLANG,__clang_major__ >= 22,clang 22))$(CHECKED_CLANG)

# libbpf rejects option structs with nonzero padding, and structs are copied to BPF maps as bytes.
COMPILE     = $(CHECKED_CC) -fzero-init-padding-bits=all $(HOST_FLAGS)
COMPILE_BPF = $(CHECKED_CLANG) $(BPF_FLAGS)

SOURCES     := $(wildcard user/*/*.c user/*/*/*.c)
LIB_SOURCES := $(filter-out user/cli/%,$(SOURCES))
OBJECTS     := $(SOURCES:%.c=$(BUILD)/%.o)
PROGRAMS    := $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all programs clean

all: $(BUILD)/bloomwall
programs: $(PROGRAMS)

$(BUILD)/bloomwall: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(HOST_LIBS)

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/user/kernel/program.o: $(PROGRAMS)

$(BUILD)/bpf/%.debug.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(COMPILE_BPF) -MMD -MP -c -o $@ $<

# Linking keeps BTF and strips DWARF.
$(BUILD)/bpf/%.bpf.o: $(BUILD)/bpf/%.debug.o
	$(BPFTOOL) gen object $@ $<

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*/*.mk packaging/*.mk)
-include $(OBJECTS:.o=.d) $(PROGRAMS:.bpf.o=.debug.d)
