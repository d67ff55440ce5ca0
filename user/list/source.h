/* An opened LIST operand: text in any format, or a compiled image. */
#pragma once

#include "list/read.h"
#include "util/file.h"

/*
 * Like list_read(), followed by safety_apply(). An image adds one list for each list that it was
 * compiled from.
 */
int source_read(struct rules *rules, int fd, const char *label, const struct read_options *options);
/*
 * Like source_read(), for a pipe or device, which is parsed as it arrives. Copies its bytes to the
 * empty file `spool_fd`, from which source_read() gives the same rules.
 */
int source_read_stream(struct rules *rules, int stream_fd, int spool_fd, const char *label,
		       const struct read_options *options);
/* Like source_read(), for an image that is in memory. */
int source_read_image(struct rules *rules, const struct mapping *file, const char *label,
		      const struct read_options *options);
