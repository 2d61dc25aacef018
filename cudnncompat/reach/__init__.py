"""Which builds reach a line, and what each macro means there."""
