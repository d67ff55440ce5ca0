# Prometheus alert rules. List this file under rule_files.
groups:
  - name: bloomwall
    rules:
      - alert: BloomwallFeedStale
        expr: bloomwall_feed_age_seconds > 3 * bloomwall_feed_refresh_interval_seconds
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} enforces an old copy of {{ $labels.feed }}"

      - alert: BloomwallFeedMissing
        expr: bloomwall_feed_cached == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no copy of {{ $labels.feed }} to enforce"

      - alert: BloomwallListFailing
        expr: bloomwall_list_ok == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot load {{ $labels.list }}; see bloomwall status"

      - alert: BloomwallInterfaceUnfiltered
        expr: bloomwall_interface_attached == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.interface }} of {{ $labels.instance }} is not filtered"

      - alert: BloomwallChangeFailing
        expr: bloomwall_enforce_ok == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} failed to load its lists"

      - alert: BloomwallConfigRefused
        expr: bloomwall_config_ok == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has an invalid configuration, so its next start will fail"

      - alert: BloomwallServiceDown
        expr: up == 0 and on (job, instance) last_over_time(bloomwall_build_info[1d])
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is unreachable, so its feeds may be stale"
