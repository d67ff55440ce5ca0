#pragma once

#include <stdio.h>

#include "service/service.h"

/* Writes the metrics of `service` to `output` in Prometheus text format. Returns 0 or -errno. */
int metrics_write(FILE *output, const struct service *service);
