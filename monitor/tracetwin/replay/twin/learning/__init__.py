"""Learns from recorded calls what each tool does, and tests each rule on that evidence."""
