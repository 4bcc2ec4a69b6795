"""Live sources: tailing files and pipes, reordering their posts, and analyzing them."""
