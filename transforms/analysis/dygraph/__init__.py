"""What only dygraph code needs to know: layers, gradients, schedules and the training mode."""
