"""The few features that need an address of their own. Each module defines `routes`."""
