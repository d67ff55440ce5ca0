/* Text about lists and rules, shared by the commands and the service. */
#pragma once

#include "policy/exemptions.h"
#include "util/file.h"

struct rule_location {
	const char *list; /* its label; nullptr for a live entry */
	u32 line;
};

struct rule_location get_rule_location(const list_vec *lists, const struct rule_match *match);

/* These format into a buffer that is valid to the end of the enclosing block. */

/* "10.0.0.0/8 at list:7", or "the live entry 10.0.0.0/8". */
#define match_to_text(lists, match) match_format(&(struct path){}, lists, match)
const char *match_format(struct path *buffer, const list_vec *lists,
			 const struct rule_match *match);
/* "local block 10.0.0.0/8, from 10.0.0.0/7 at list:7". */
#define exemption_to_text(lists, exemption) exemption_format(&(struct path){}, lists, exemption)
const char *exemption_format(struct path *buffer, const list_vec *lists,
			     const struct exemption_record *exemption);
/* The label of a list, and its counts of lines. */
#define list_to_text(list) list_format(&(struct path){}, list)
const char *list_format(struct path *buffer, const struct list_info *list);

/* Gives a notice for each list. */
void report_lists(const struct rules *rules);
/* Gives a notice for each exemption from the lists of `policy`. */
void report_exemptions(const struct policy *policy);
