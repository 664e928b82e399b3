"""The real Paddles that scripts run on, and the devices that they use."""
