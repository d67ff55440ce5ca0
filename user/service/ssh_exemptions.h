/* Detects the SSH logins and logouts that change what the guard exempts from the lists. */
#pragma once

/*
 * A job for the filter `name`. Returns -ESTALE if the lists block a logged-in client, or an
 * exemption has no session left.
 */
int check_ssh_exemptions(void *name);
