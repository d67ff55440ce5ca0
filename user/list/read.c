/*
 * Workers read chunks one at a time, parse them in parallel, and merge the results in file order.
 * Rules, line numbers and messages therefore do not depend on thread timing.
 */
#include "list/read.h"

#include <pthread.h>

#include "list/content_check.h"
#include "list/parser.h"
#include "util/parallel.h"

/* Above this many unreadable lines, a mostly unreadable list is rejected before its end. */
#define EARLY_REJECTION_LINES 1000000

struct list_reader {
	struct rules *rules;
	struct list_info *list;
	const struct read_options *options;
	u64 previous_entry_count; /* of the other lists in `rules` */
	struct parse_error errors[MAX_REPORTED_ERRORS];
	struct deferred_lines deferred;
	bool is_stream;
	u64 parsed_byte_count;

	pthread_mutex_t input_lock;
	struct chunk_reader chunks;
	u64 read_chunk_count;
	u64 repeated_byte_count; /* in the last chunks, each of which repeats one line */

	pthread_mutex_t merge_lock;
	pthread_cond_t chunk_merged;
	u64 merged_chunk_count;
	_Atomic bool failed;
};

struct worker {
	struct parser parser;
	char buffer[CHUNK_BUFFER_BYTES];
};

static struct worker *worker_create(const struct read_options *options, bool past_header)
{
	/* The buffer is not zeroed, so that a short list touches few memory pages. */
	struct worker *worker =
		aligned_alloc(CACHE_LINE_SIZE, round_up(sizeof(*worker), CACHE_LINE_SIZE));

	if (worker)
		worker->parser =
			(struct parser){ .context = { options, .past_header = past_header } };
	return worker;
}

static void worker_free(struct worker *worker)
{
	parse_result_free(&worker->parser.context.result);
	free(worker);
}
DEFINE_CLEANUP(struct worker *, worker_free)

static int check_mostly_readable(const struct list_reader *reader)
{
	const struct list_info *list = reader->list;

	if (list->unreadable <= list->entries + list->skipped)
		return 0;
	return fail(-EBADMSG, "%s:%u: %s; most lines are unreadable, so check that this is a list",
		    list->label, reader->errors[0].line, reader->errors[0].reason);
}

static int check_limits(const struct list_reader *reader)
{
	const struct list_info *list = reader->list;

	if (reader->previous_entry_count + list->entries > MAX_LOAD_ENTRIES)
		return fail(-E2BIG, "%s: the lists exceed the limit of %u million entries",
			    list->label, MAX_LOAD_ENTRIES / 1000000);
	if (list->first_origin + list->lines > MAX_LOAD_LINES)
		return fail(-E2BIG, "%s: the lists exceed the limit of %u million lines",
			    list->label, MAX_LOAD_LINES / 1000000);
	if (list->unreadable > EARLY_REJECTION_LINES ||
	    (reader->is_stream && reader->parsed_byte_count > MAX_STREAM_UNREADABLE_BYTES))
		return check_mostly_readable(reader);
	return 0;
}

/* `line_shift` converts the line numbers of `result` to those of the file. */
static int merge_errors(struct list_reader *reader, const struct parse_result *result,
			u32 line_shift)
{
	struct list_info *list = reader->list;

	if (result->fatal_error.reason)
		return fail(-EBADMSG, "%s:%u: %s", list->label,
			    result->fatal_error.line + line_shift, result->fatal_error.reason);
	if (result->unreadable_count && reader->options->strict)
		return fail(-EBADMSG, "%s:%u: %s; correct the line, or omit --strict", list->label,
			    result->errors[0].line + line_shift, result->errors[0].reason);
	for (u64 i = 0; i < result->unreadable_count && list->unreadable + i < MAX_REPORTED_ERRORS;
	     i++)
		reader->errors[list->unreadable + i] =
			(struct parse_error){ result->errors[i].line + line_shift,
					      result->errors[i].reason };
	list->unreadable += result->unreadable_count;
	return 0;
}

/* Moves the result of `context`, which starts at its line `first_line`, into the list. */
static int merge_result(struct list_reader *reader, struct parse_context *context, u32 first_line)
{
	struct parse_result *result = &context->result;
	struct rules *rules = reader->rules;
	struct list_info *list = reader->list;
	origin_t origin_shift = list->first_origin + list->lines - first_line;

	TRY(result->status);
	TRY(merge_errors(reader, result, list->lines - first_line + 1));
	list->lines += context->line - first_line;
	list->entries += result->entry_count;
	list->skipped += result->skipped_count;
	TRY(check_limits(reader));
	TRY(rule_set_append(list->allows ? &rules->allow : &rules->block, &result->block,
			    origin_shift));
	TRY(rule_set_append(&rules->allow, &result->allow, origin_shift));
	TRY(deferred_append(&reader->deferred, &result->deferred, origin_shift));
	parse_result_clear(result);
	return 0;
}

/* Calls merge_result() once all chunks before `chunk_index` are merged. */
static int merge_in_order(struct list_reader *reader, struct parse_context *context, u32 first_line,
			  u64 chunk_index, size_t chunk_size)
{
	int err;

	pthread_mutex_lock(&reader->merge_lock);
	while (reader->merged_chunk_count != chunk_index)
		pthread_cond_wait(&reader->chunk_merged, &reader->merge_lock);
	/* Only the first error in the file is reported. */
	reader->parsed_byte_count += chunk_size;
	err = reader->failed ? 0 : merge_result(reader, context, first_line);
	reader->failed |= err != 0;
	reader->merged_chunk_count++;
	pthread_mutex_unlock(&reader->merge_lock);
	pthread_cond_broadcast(&reader->chunk_merged);
	return err;
}

static int check_repetition(struct list_reader *reader, struct span text)
{
	size_t size = span_get_length(text);
	const char *line_end = span_find(text, '\n');
	size_t period = line_end ? line_end + 1 - text.start : 1;

	if (size > period && !memcmp(text.start, text.start + period, size - period))
		reader->repeated_byte_count += size;
	else
		reader->repeated_byte_count = 0;
	if (reader->repeated_byte_count <= MAX_STREAM_REPEATED_BYTES)
		return 0;
	return fail(-EFBIG, "%s repeats one line for more than %u MiB; remove the duplicates",
		    reader->list->label, MAX_STREAM_REPEATED_BYTES >> 20);
}

/*
 * Waits for a whole chunk, so that the result does not depend on the timing of the writer. If the
 * lines that have arrived already reject the list, `chunk` holds only those.
 */
static int read_stream_chunk(struct list_reader *reader, struct worker *worker, struct chunk *chunk)
{
	while (!TRY(input_wait(reader->chunks.input, CHUNK_BYTES))) {
		TRY(chunk_peek(&reader->chunks, worker->buffer, chunk));
		if (parser_rejects_preview(&worker->parser, *chunk))
			return 0;
	}
	TRY(chunk_read(&reader->chunks, worker->buffer, chunk));
	return check_repetition(reader, chunk->text);
}

/* Reads the next `chunk`, whose index in the file is `reader->read_chunk_count`. */
static int read_chunk(struct list_reader *reader, struct worker *worker, struct chunk *chunk)
{
	const char *error;

	TRY(reader->is_stream ? read_stream_chunk(reader, worker, chunk) :
				chunk_read(&reader->chunks, worker->buffer, chunk));
	error = reader->read_chunk_count ? nullptr : content_check_first_chunk(chunk->text);
	return error ? fail(-EBADMSG, "%s: %s", reader->list->label, error) : 0;
}

/* Reads, parses and merges one chunk. Returns 1, 0 if no chunk is left, or -errno. */
static int process_chunk(struct list_reader *reader, struct worker *worker)
{
	struct parse_context *context = &worker->parser.context;
	u32 first_line = context->line;
	struct chunk chunk = {};
	u64 chunk_index;
	int err;

	pthread_mutex_lock(&reader->input_lock);
	if (reader->chunks.at_eof || reader->failed) {
		pthread_mutex_unlock(&reader->input_lock);
		return 0;
	}
	err = read_chunk(reader, worker, &chunk);
	chunk_index = reader->read_chunk_count++;
	reader->chunks.at_eof |= err != 0;
	pthread_mutex_unlock(&reader->input_lock);

	/* A read error is merged like a result, because an earlier chunk may fail too. */
	if (err)
		record_status(context, err);
	else
		parser_parse_chunk(&worker->parser, chunk);
	TRY(merge_in_order(reader, context, first_line, chunk_index, span_get_length(chunk.text)));
	return 1;
}

static int run_parallel_worker(void *argument, size_t)
{
	struct list_reader *reader = argument;
	__cleanup(worker_free_pointer) struct worker *worker = worker_create(reader->options, true);

	if (!worker)
		return fail_out_of_memory();
	while (TRY(process_chunk(reader, worker)))
		continue;
	return 0;
}

/* Processes chunks on this thread until the file ends or can be parsed in parallel. */
static int run_sequential_worker(struct list_reader *reader)
{
	__cleanup(worker_free_pointer) struct worker *worker =
		worker_create(reader->options, false);
	struct parse_context *context;

	if (!worker)
		return fail_out_of_memory();
	context = &worker->parser.context;
	while (TRY(process_chunk(reader, worker)) && (context->sequential || !context->past_header))
		continue;
	if (!reader->chunks.at_eof)
		return 0;
	parser_check_eof(&worker->parser);
	return merge_result(reader, context, context->line);
}

static void free_member_state(struct list_reader *reader)
{
	deferred_free(&reader->deferred);
	vec_free(&reader->chunks.remainder);
}

static int read_member(struct list_reader *reader)
{
	reader->chunks.at_eof = false;
	reader->read_chunk_count = reader->merged_chunk_count = 0;
	TRY(run_sequential_worker(reader));
	if (!reader->chunks.at_eof)
		TRY(parallel_for(parallel_get_width(), run_parallel_worker, reader));
	TRY(deferred_resolve(&reader->deferred, reader->rules, reader->list));
	free_member_state(reader);
	return 0;
}

static int read_members(struct list_reader *reader, struct spool *spool)
{
	TRY(input_open(reader->chunks.input, spool));
	while (TRY(input_open_next_member(reader->chunks.input)))
		TRY(read_member(reader));
	TRY(check_mostly_readable(reader));
	/* The writer would get SIGPIPE if the padding after an archive were left unread. */
	TRY(spool_fill(spool, spool->size + MAX_STREAM_TRAILING_BYTES));
	if (!spool_is_complete(spool))
		return fail(-EFBIG, "%s: more than %u MiB follow the end of the compressed data",
			    spool->label, MAX_STREAM_TRAILING_BYTES >> 20);
	return 0;
}

int list_read_spool(struct rules *rules, struct spool *spool, const struct read_options *options)
{
	const char *label = spool->label;
	__cleanup(input_close) struct input input = {};
	__cleanup(free_member_state) struct list_reader reader = {
		.rules = rules,
		.options = options,
		.is_stream = !spool_is_complete(spool),
		.chunks.input = &input,
		.input_lock = PTHREAD_MUTEX_INITIALIZER,
		.merge_lock = PTHREAD_MUTEX_INITIALIZER,
		.chunk_merged = PTHREAD_COND_INITIALIZER,
	};
	int err;

	vec_for_each(list, &rules->lists)
		reader.previous_entry_count += list->entries;
	TRY(rules_add_list(rules, label, options->allows, &reader.list));
	/* One worker may be waiting for input when another finds an error. */
	spool->is_cancelled = &reader.failed;
	err = read_members(&reader, spool);
	spool->is_cancelled = nullptr;
	TRY(err);
	if (options->quiet)
		return 0;
	for (u64 i = 0; i < min(reader.list->unreadable, MAX_REPORTED_ERRORS); i++)
		report_notice("%s:%u: %s", label, reader.errors[i].line, reader.errors[i].reason);
	return 0;
}

int list_read(struct rules *rules, int fd, const char *label, const struct read_options *options)
{
	struct spool spool = spool_from_file(fd, label);

	return list_read_spool(rules, &spool, options);
}
