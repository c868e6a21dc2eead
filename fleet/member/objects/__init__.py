"""Pure decisions about one placed object: what to send, what differs, who owns it and whether it is available."""
