"""Reading and editing Python text. Nothing here knows about Paddle."""
