"""The rewriter: text in, text and findings out. It reads and writes none of the user's files."""
