"""Statistics on arrays, each written once. Nothing here knows of adapters or reports."""
