"""Support library of the packet and end-to-end tests."""
