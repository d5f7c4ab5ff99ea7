"""What a trace shows: messages, teams, work on devices and each thread's spans, all from one `TracePass`."""
