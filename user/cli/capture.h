/* Reads a pcap or pcapng file as Ethernet frames. */
#pragma once

#include "util/util.h"

struct capture {
	const char *path;
	struct pcap *reader;
	u8 *frame;
};

int capture_open(struct capture *capture, const char *path);
/* Reads the next frame into capture->frame. Returns its size, 0 at the end, or -errno. */
int capture_read_frame(struct capture *capture);
void capture_close(struct capture *capture);
