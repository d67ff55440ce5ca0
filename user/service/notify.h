#pragma once

/* Sends `state`, such as "READY=1", to $NOTIFY_SOCKET if that is set: see sd_notify(3). */
void notify_systemd(const char *state);
