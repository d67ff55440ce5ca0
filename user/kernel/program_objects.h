/* The compiled BPF objects. A file that includes this must depend on $(PROGRAMS). */
#pragma once

#include "util/util.h"

alignas(8) static const u8 egress_elf[] = {
#embed "egress.bpf.o"
};
alignas(8) static const u8 xdp_elf[] = {
#embed "xdp.bpf.o"
};
alignas(8) static const u8 xdp_lean_elf[] = {
#embed "xdp_lean.bpf.o"
};
