"""One thin function per model: check the options, build the design, estimate, wrap."""
