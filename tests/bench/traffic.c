/*
 * Sends COUNT messages on the socket passed as standard input. Each is the template with the next
 * key of the ring at OFFSET. In "query" mode, it waits for the DNS responses to each batch.
 * Prints the elapsed nanoseconds and the number of NXDOMAIN responses.
 *
 *	traffic send|query COUNT TEMPLATE-FILE OFFSET RING-FILE KEY-SIZE
 */
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

#include "util/util.h"

#define BATCH_SIZE 64
#define MESSAGE_SIZE 512
#define RING_SIZE (32 << 20)
#define NXDOMAIN 3

struct batch {
	struct mmsghdr headers[BATCH_SIZE];
	struct iovec iovecs[BATCH_SIZE];
	u8 messages[BATCH_SIZE][MESSAGE_SIZE];
};

static size_t read_file(const char *path, void *buffer, size_t size)
{
	FILE *file = fopen(path, "r");

	if (!file)
		err(1, "%s", path);
	size = fread(buffer, 1, size, file);
	fclose(file);
	if (!size)
		errx(1, "%s is empty", path);
	return size;
}

static void batch_init(struct batch *batch, const u8 *template, size_t size)
{
	for (size_t i = 0; i < BATCH_SIZE; i++) {
		batch->iovecs[i] =
			(struct iovec){ memcpy(batch->messages[i], template, size), size };
		batch->headers[i].msg_hdr =
			(struct msghdr){ .msg_iov = &batch->iovecs[i], .msg_iovlen = 1 };
	}
}

/* Returns the NXDOMAIN count of one batch. Exits on a timeout, which would distort the rate. */
static u64 receive_responses(struct batch *responses)
{
	u64 nxdomain_count = 0;

	if (recvmmsg(STDIN_FILENO, responses->headers, BATCH_SIZE, 0, nullptr) != BATCH_SIZE)
		errx(1, "timed out waiting for a DNS response");
	for (size_t i = 0; i < BATCH_SIZE; i++)
		nxdomain_count += (responses->messages[i][3] & 15) == NXDOMAIN;
	return nxdomain_count;
}

static u64 get_monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

int main(int argc, char **argv)
{
	static u8 template[MESSAGE_SIZE], ring[RING_SIZE];
	static struct batch queries, responses;
	u64 count, offset, key_size, key_count, key_index, start_time, nxdomain_count = 0;

	if (argc != 7)
		errx(2, "usage: traffic send|query COUNT TEMPLATE-FILE OFFSET RING-FILE KEY-SIZE");
	count = strtoull(argv[2], nullptr, 10);
	offset = strtoull(argv[4], nullptr, 10);
	key_size = strtoull(argv[6], nullptr, 10);
	key_count = key_size ? read_file(argv[5], ring, sizeof(ring)) / key_size : 0;
	if (!key_count)
		errx(2, "RING-FILE %s contains no key of %s bytes", argv[5], argv[6]);
	batch_init(&queries, template, read_file(argv[3], template, sizeof(template)));
	batch_init(&responses, template, sizeof(template));

	/* Start at a random index, because the keys of the previous run are in the CPU cache. */
	key_index = arc4random();
	start_time = get_monotonic_ns();
	for (u64 sent = 0; sent < count; sent += BATCH_SIZE) {
		for (size_t i = 0; i < BATCH_SIZE; i++)
			memcpy(queries.messages[i] + offset,
			       ring + key_index++ % key_count * key_size, key_size);
		if (sendmmsg(STDIN_FILENO, queries.headers, BATCH_SIZE, 0) != BATCH_SIZE)
			err(1, "sendmmsg");
		if (streq(argv[1], "query"))
			nxdomain_count += receive_responses(&responses);
	}
	printf("%llu %llu\n", get_monotonic_ns() - start_time, nxdomain_count);
	return 0;
}
