"""Cases: conversations, real or written, in a form that can be run again."""
