#include "cli/output.h"

#include <sys/ioctl.h>

#include "kernel/counters.h"
#include "util/file.h"

static bool is_showing_progress;

void clear_progress(void)
{
	if (exchange(is_showing_progress, false)) {
		fputs("\r\033[K", stderr);
		fflush(stderr);
	}
}

void print_message(enum message_kind kind, const char *text)
{
	struct winsize terminal = {};

	if (kind == MESSAGE_PROGRESS && ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal))
		return;
	flockfile(stderr);
	clear_progress();
	if (kind == MESSAGE_DEBUG) {
		fputs(text, stderr);
	} else if (kind == MESSAGE_NOTICE) {
		fputs("bloomwall: ", stderr);
		print_escaped(stderr, text);
		fputc('\n', stderr);
	} else {
		/* A line that wraps could not be cleared. */
		print_escaped(stderr, pathf("%.*s...", (terminal.ws_col ?: 80) - 4, text));
		is_showing_progress = true;
	}
	fflush(stderr);
	funlockfile(stderr);
}

int flush_output(void)
{
	return fflush(stdout) || ferror(stdout) ? fail(-errno, "cannot write the output: %m") : 0;
}

int print_json(json_t *value)
{
	autojson json_t *owner = value;

	if (!owner)
		return fail_out_of_memory();
	json_dumpf(owner, stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
	putchar('\n');
	return 0;
}

json_t *packet_counter_to_json(struct packet_counter counter_value)
{
	return json_pack("{sI sI}", "packets", (json_int_t)counter_value.packets, "bytes",
			 (json_int_t)counter_value.bytes);
}

json_t *counters_to_json(const struct counters *counters)
{
	json_t *result = json_object();

	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		json_object_set_new(result, counter_names[counter],
				    packet_counter_to_json(*get_packet_counter(
					    (struct counters *)counters, counter)));
	return result;
}

void print_counter_heading(const char *label)
{
	printf("\n%14s %16s  %s\n", "packets", "bytes", label);
}

void print_counter_row(struct packet_counter counter_value, const char *label)
{
	printf("%14llu %16llu  ", counter_value.packets, counter_value.bytes);
	print_escaped(stdout, label);
	putchar('\n');
}

void print_counters(const struct counters *counters, const char *heading)
{
	print_counter_heading(heading);
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
		struct packet_counter counter_value =
			*get_packet_counter((struct counters *)counters, counter);

		if (counter < VERDICT_COUNT || counter_value.packets)
			print_counter_row(counter_value, counter_names[counter]);
	}
}
