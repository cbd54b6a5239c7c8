"""Images: their files, their pixels, and the reader of those that are scanned."""
