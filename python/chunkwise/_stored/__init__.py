"""Arrays and groups in files, in bytes and in pickles."""
