#pragma once

/*
 * Prepares a job's process for untrusted data: it gives up all capabilities and its controlling
 * terminal, and root becomes the user and group 65534 (nobody). Returns 0 or -errno.
 */
int privileges_drop(void);
