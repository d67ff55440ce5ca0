#include "live/timestamp.h"

#include <fcntl.h>
#include <xxhash.h>

#include "util/bytes.h"
#include "util/clock.h"
#include "util/random.h"

static u64 read_boot_id(void)
{
	autoclose int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char boot_id[36];
	bool has_id = fd >= 0 && read(fd, boot_id, sizeof(boot_id)) == sizeof(boot_id);

	return has_id ? XXH3_64bits(boot_id, sizeof(boot_id)) : get_random_u64();
}

struct timestamp get_timestamp(void)
{
	static thread_local u64 boot_id;

	boot_id = boot_id ?: read_boot_id();
	return (struct timestamp){
		.boot_id = boot_id,
		.boot_ms = get_boot_time_ms(),
		.realtime_ms = get_clock_ns(CLOCK_REALTIME) / NS_PER_MS,
	};
}

u64 timestamp_get_age_ms(struct timestamp written_at, struct timestamp now)
{
	if (written_at.boot_id == now.boot_id)
		return max(now.boot_ms, written_at.boot_ms) - written_at.boot_ms;
	/* If the clock is behind, at least the uptime has elapsed since an earlier boot. */
	return now.realtime_ms < written_at.realtime_ms ? now.boot_ms :
							  now.realtime_ms - written_at.realtime_ms;
}

struct timestamp timestamp_correct(struct timestamp now, struct timestamp earlier)
{
	u64 lower_bound_ms = earlier.realtime_ms + timestamp_get_age_ms(earlier, now);

	now.realtime_ms = max(now.realtime_ms, lower_bound_ms);
	return now;
}

struct timestamp read_timestamp(const u8 **cursor)
{
	struct timestamp timestamp;

	timestamp.boot_id = read_le64(cursor);
	timestamp.boot_ms = read_le64(cursor);
	timestamp.realtime_ms = read_le64(cursor);
	return timestamp;
}

void write_timestamp(u8 **cursor, struct timestamp timestamp)
{
	write_le64(cursor, timestamp.boot_id);
	write_le64(cursor, timestamp.boot_ms);
	write_le64(cursor, timestamp.realtime_ms);
}
