/* An audit is a blocking read of this size, which no other read has. It begins with the seed. */
enum { AUDIT_ROWS = 5, AUDIT_BYTES = 4 + AUDIT_ROWS * 1024 };
