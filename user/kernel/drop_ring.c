#include "kernel/drop_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "util/error.h"

/* Holds two seconds of drops from two CPUs at the rate limit. */
#define RING_SIZE (2 << 20)

static int handle_sample(void *context, void *sample, size_t size)
{
	struct drop_ring *ring = context;

	if (size != sizeof(struct drop_event))
		return fail(-EPROTO, "another version loaded this filter; run `bloomwall reload`");
	return ring->visit(ring->context, sample);
}

int drop_ring_open(struct drop_ring *ring, int outer_fd, drop_visitor *visit, void *context)
{
	autoclose int fd =
		bpf_map_create(BPF_MAP_TYPE_RINGBUF, "drop_ring", 0, 0, RING_SIZE, nullptr);
	autoclose int outer_copy = fd < 0 ? -1 : fcntl(outer_fd, F_DUPFD_CLOEXEC, 0);
	struct ring_buffer *reader =
		outer_copy < 0 ? nullptr : ring_buffer__new(fd, handle_sample, ring, nullptr);

	if (reader)
		*ring = (struct drop_ring){ reader, take_fd(fd), take_fd(outer_copy), visit,
					    context };
	if (!reader || bpf_map_update_elem(ring->outer_fd, &(u32){ 0 }, &ring->ring_fd, BPF_ANY))
		return fail(-errno, "cannot set up the drop log: %m");
	return 0;
}

int drop_ring_read(struct drop_ring *ring, int timeout_ms)
{
	int result = timeout_ms ? ring_buffer__poll(ring->reader, timeout_ms) :
				  ring_buffer__consume(ring->reader);

	return result >= 0 || result == -EINTR ? 0 : result;
}

void drop_ring_close(struct drop_ring *ring)
{
	if (!ring->reader)
		return;
	bpf_map_delete_elem(ring->outer_fd, &(u32){ 0 });
	ring_buffer__free(take_pointer(ring->reader));
	close(ring->ring_fd);
	close(ring->outer_fd);
}
