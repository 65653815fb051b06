"""Times tfzoo beside its peers; see docs/benchmarks.md."""
