"""Which results of 2.x calls had shape [1] until 2.4 and have shape [] now."""
