/* The prerequisites for loading programs and pinning maps. */
#pragma once

/* Checks the kernel version and the privileges, and routes the logs of libbpf and libxdp. */
int kernel_check(void);
/* Mounts bpffs if it is missing, and creates PIN_ROOT. RUN_ROOT must exist. */
int bpffs_prepare(void);
/* Fails if PIN_ROOT exists and another user owns it. It changes nothing. */
int bpffs_check_owner(void);
/* Returns whether pins vanish when this process exits, as they do under `ip netns exec`. */
bool bpffs_is_ephemeral(void);
