"""Each module is a benchmark section and defines run_section(bench)."""
