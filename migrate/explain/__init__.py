"""What an API becomes, and what an error means."""
