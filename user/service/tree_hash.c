#include "service/tree_hash.h"

#include <fcntl.h>
#include <xxhash.h>

#include "feed/cache.h"
#include "instance/writers.h"
#include "list/directory.h"

struct content_hash {
	u64 sum;
	u32 busy_file_count;
};

static bool is_regular_file(const struct directory_entry *entry)
{
	return !entry->error && S_ISREG(entry->status->st_mode);
}

static void add_file_hash(u64 *sum, const char *path, u64 hash)
{
	*sum += XXH3_64bits_withSeed(path, strlen(path), hash);
}

static int hash_readable_file(const struct directory_entry *entry, u64 *digest)
{
	autoclose int fd = -1;

	if (!is_regular_file(entry))
		return entry->error ?: -EINVAL;
	fd = open(entry->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	TRY(file_check_no_writer(fd, entry->path, &(struct stat){}));
	return file_compute_digest(entry->path, digest);
}

static int hash_file_content(void *context, const struct directory_entry *entry)
{
	struct content_hash *hash = context;
	u64 digest = 0;
	int err;

	if (!entry->error && S_ISDIR(entry->status->st_mode))
		return 0;
	err = hash_readable_file(entry, &digest);
	hash->busy_file_count += err == -ETXTBSY;
	add_file_hash(&hash->sum, entry->path, err ? (u64)err : digest);
	return 0;
}

static int hash_file_metadata(void *sum, const struct directory_entry *entry)
{
	if (is_regular_file(entry)) {
		const struct stat *status = entry->status;
		u64 fields[] = { status->st_dev, status->st_ino, status->st_size,
				 status->st_ctim.tv_sec, status->st_ctim.tv_nsec };

		add_file_hash(sum, entry->path, XXH3_64bits(fields, sizeof(fields)));
	}
	return 0;
}

u64 tree_hash_content(const char *root, u32 *busy_file_count)
{
	struct content_hash hash = {};

	directory_walk(root, hash_file_content, &hash);
	*busy_file_count += hash.busy_file_count;
	return hash.sum;
}

u64 trees_hash_metadata(const string_vec *roots)
{
	u64 sum = 0;

	vec_for_each(root, roots)
		directory_walk(*root, hash_file_metadata, &sum);
	return sum;
}
