#include "util/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/error.h"
#include "util/util.h"

const char *path_format(struct path *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (vsnprintf(path->text, sizeof(path->text), format, args) >= (int)sizeof(path->text))
		path->text[0] = '\0';
	va_end(args);
	return path->text;
}

int directory_create(const char *path)
{
	struct path prefix;

	path_format(&prefix, "%s/", path);
	for (char *slash = prefix.text; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(prefix.text, 0700) && errno != EEXIST)
			return fail(-errno, "cannot create the directory %s: %m", prefix.text);
		*slash = '/';
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

int path_remove(const char *path)
{
	if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
		return fail(-errno, "cannot remove %s: %m", path);
	return 0;
}

static int is_fatal_glob_error(const char *, int error_number)
{
	return error_number != ENOENT && error_number != ENOTDIR;
}

int paths_find(const char *pattern, glob_t *matches)
{
	int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, is_fatal_glob_error, matches);

	if (result == GLOB_ABORTED)
		return fail(-errno, "cannot list %s: %m", pattern);
	return result == GLOB_NOSPACE ? fail_out_of_memory() : 0;
}

int write_all(int fd, const void *data, size_t size)
{
	for (size_t offset = 0; offset < size;) {
		ssize_t written = write(fd, (const char *)data + offset, size - offset);

		if (written < 0 && errno != EINTR)
			return -errno;
		offset += max(written, 0);
	}
	return 0;
}

static int sync_parent_directory(const char *path)
{
	struct path copy;
	autoclose int fd = -1;

	path_format(&copy, "%s", path);
	fd = open(dirname(copy.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 || fsync(fd) ? -errno : 0;
}

static int write_and_rename(const char *temp_path, const char *path, const struct iovec *parts,
			    size_t count, mode_t mode, enum durability durability)
{
	autoclose int fd = open(temp_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return -errno;
	for (size_t i = 0; i < count; i++)
		TRY(write_all(fd, parts[i].iov_base, parts[i].iov_len));
	if ((durability == DURABILITY_SYNCED && fsync(fd)) || rename(temp_path, path))
		return -errno;
	return durability == DURABILITY_SYNCED ? sync_parent_directory(path) : 0;
}

int file_replace(const char *path, const struct iovec *parts, size_t count, mode_t mode,
		 enum durability durability)
{
	/* The name is fixed, so that the next writer removes the file of a killed one. */
	const char *temp_path = pathf("%s.bloomwall-tmp", path);
	int err;

	unlink(temp_path);
	err = write_and_rename(temp_path, path, parts, count, mode, durability);
	if (!err)
		return 0;
	unlink(temp_path);
	return fail(err, "cannot write %s: %m", path);
}

int file_write_output(const char *path, const void *data, size_t size)
{
	autofree char *target = realpath(path, nullptr);
	autoclose int fd = -1;
	struct stat status;

	if (stat(path, &status) || S_ISREG(status.st_mode))
		return file_replace(target ?: path, &(struct iovec){ (void *)data, size }, 1, 0644,
				    DURABILITY_SYNCED);
	if (S_ISBLK(status.st_mode))
		return fail(-EINVAL, "cannot write %s: it is a block device", path);
	fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || write_all(fd, data, size))
		return fail(-errno, "cannot write %s: %m", path);
	return 0;
}

int temp_file_create(const char *directory)
{
	int fd = directory ? open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) :
			     memfd_create("bloomwall", MFD_CLOEXEC);

	return fd < 0 ? fail(-errno, "cannot create a file in %s: %m", directory ?: "memory") : fd;
}

int file_link(int fd, const char *path)
{
	if (linkat(AT_FDCWD, pathf("/proc/self/fd/%d", fd), AT_FDCWD, path, AT_SYMLINK_FOLLOW))
		return fail(-errno, "cannot create %s: %m", path);
	return 0;
}

int file_map(const char *path, struct mapping *mapping)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	void *data = nullptr;

	if (fd < 0 || fstat(fd, &status))
		return fail(-errno, "cannot read %s: %m", path);
	if (status.st_size)
		data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return fail(-errno, "cannot read %s: %m", path);
	*mapping = (struct mapping){ data, status.st_size };
	return 0;
}

void mapping_free(struct mapping *mapping)
{
	if (mapping->data)
		munmap(mapping->data, mapping->size);
	*mapping = (struct mapping){};
}
